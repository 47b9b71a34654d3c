"""The coordinator. It holds no events: it commits, tells the shards when to work, and answers the inbox."""

import hashlib
import logging
import time
from contextlib import ExitStack

from kinflow.estimates import usual_seconds
from kinflow.inbox import Inbox
from kinflow.own import own_names
from kinflow.pipeline.intake import Intake
from kinflow.pipeline.plan import Plan
from kinflow.pipeline.reader import Reading
from kinflow.pipeline.requests import IngestProgress, Requests
from kinflow.pipeline.scoring import ScorePacing
from kinflow.pipeline.upkeep import Upkeep
from kinflow_features.publishing.marker import Marker, read_marker
from kinflow_features.publishing.publisher import Publisher
from kinflow_features.publishing.recorder import Recorder, Recording
from kinflow_features.publishing.retiring import retire
from kinflow_features.publishing.writers import Writers
from kinflow_features.serving.views import VIEWS
from kinflow_features.sharding.actors import Driver, RayActors
from kinflow_features.sharding.cluster import Cluster
from kinflow_streams import clock, durable
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.recovery import recover
from kinflow_streams.locks import is_in_use
from kinflow_training.catalogue import promoted_models
from kinflow_training.registry import Registry

log = logging.getLogger(__name__)

_TICKS_PER_HALF_LIFE = 24
_EVENTS_WORTH_A_NOTE = 1_000_000


class Pipeline:
    """Needs a running Ray and the home's writer lock. End it with `finish`, or after a failure with `abandon`."""

    def __init__(self, plan: Plan, ingested: IngestProgress) -> None:
        self._plan, self.options, self.registry = plan, plan.feature_options(), Registry(plan.home.models)
        self.journal = recover(plan.home.journal)
        self.has_backlog = self.is_at_end = False
        self.readings: list[Reading] = []  # of the last step
        self._resources = ExitStack()
        self.requests = Requests(Inbox(plan.home.inbox), self, ingested)
        try:
            self._open(plan)
        except BaseException:
            self.abandon()
            raise

    def _open(self, plan: Plan) -> None:
        repository, header, settings = plan.repository(), self.journal.header, plan.settings
        durable.discard_drafts(repository.folder)
        store, self._edition = repository.open_store(), repository.edition
        self._resources.callback(store.close)
        marker = read_marker(store)
        if marker and marker.home != header.id:
            raise KinflowError(
                f"The online store holds another home's features under the project {settings.project!r}. "
                "Use an empty one, or choose another `project` or `feast.prefix` setting."
            )
        settings.keep_in(plan.home.folder)
        is_published = marker is not None and marker.state == self._state()
        self.clock = marker.clock if marker and is_published else clock.now()

        actors = RayActors()
        self._resources.callback(actors.close)
        self.cluster = Cluster(actors, settings.shards, self.options, self.clock)
        self.intake = Intake(
            actors, self.journal, self.cluster, settings.kafka.readers if plan.kafka else 1, self.options.own
        )
        if repository.is_server and settings.shards > 1:
            writers = Writers(actors, settings.shards, repository.open_store, repository.history)
        else:
            writers = Writers(Driver(), 1, lambda: store, repository.history)
        retire(store, repository.retired_views(), header.id)
        repository.prepare()  # while the actors start
        if plan.kafka:
            self.intake.subscribe(plan.kafka, watch_for_end=not plan.is_endless)
        if plan.jetstream:
            self.intake.listen(plan.jetstream, watch_for_end=not plan.is_endless)
        self.intake.accept_posts(settings.gender_codes, own_names(settings.own))
        if (events := self.journal.progress.events) > _EVENTS_WORTH_A_NOTE:
            log.info("Loading %s events, which takes about %.0f s.", f"{events:,}", usual_seconds(["load"], events))
        self.intake.replay()
        self.cluster.use(promoted_models(self.registry))
        self.cluster.each("note_loaded", is_published)
        self.intake.release_memory()

        recording = Recording(repository.history, 60 * settings.history.every_minutes, is_current=is_published)
        recorder = Recorder(self.cluster, writers, header.seed, recording)
        expected = marker if marker and is_published else Marker(header.id, "", self.clock)
        self.publisher = Publisher(self.cluster, store, writers, recorder, header.seed, expected)
        self._resources.callback(self.publisher.stop)
        self.scores, self.upkeep = ScorePacing(self.cluster), Upkeep(plan, self.journal, self.cluster, self.publisher)
        self._resources.callback(self.upkeep.cancel)

    def step(self, takes_events: bool = True) -> None:
        """One epoch and its upkeep. It waits a moment when there is nothing to do."""
        self.publisher.raise_failure()
        self.requests.take(takes_events)
        is_held = self.requests.is_held
        readings = self.intake.epoch(self.requests.note_commit) if takes_events and not is_held else []
        self.readings = readings
        self.has_backlog = self.publisher.yield_to_backlog = any(reading.has_backlog for reading in readings)
        self.is_at_end = not is_held and all(reading.is_at_end for reading in readings)
        has_changed = any(reading.segment for reading in readings) | (not is_held and self._tick())
        if has_changed:
            self.scores.note_change(sum(reading.events for reading in readings))
        self.requests.follow_up(readings)
        if self.scores.keep_up(self.has_backlog) or has_changed:
            self.publisher.notify()
        if not is_held:
            self.upkeep.keep_up(self.has_backlog)
        if not self.has_backlog:
            self.intake.release_memory_after_burst(self.publisher.published_until)
        if not readings:
            time.sleep(0.02)

    def finish(self) -> None:
        """Publish and record everything, then mark the store as whole, so the next start need not rewrite it."""
        with self._resources:
            self.publisher.yield_to_backlog = False
            self.intake.show_progress(wait=True)
            self.scores.settle()
            if not self._plan.is_endless:
                self._finish_upkeep()
            self.publisher.finish(self._state(), self.clock)
        if self.journal.progress.unpurged_since:
            log.warning("Erased users are still in stored files. `kinflow run` or `kinflow erase --now` purges them.")

    def abandon(self) -> None:
        self._resources.close()

    def _finish_upkeep(self) -> None:
        """Nobody may be here when an erasure's deadline comes. A job's own command purges after the job."""
        self._await_upkeep()
        if self.journal.progress.unpurged_since and not is_in_use(self._plan.home.jobs_lock):
            self.upkeep.purge_now()
            self._await_upkeep()
        self.scores.settle()

    def _await_upkeep(self) -> None:
        while self.upkeep.is_busy:
            self.step(takes_events=False)
            self.publisher.raise_long_outage()

    def _tick(self) -> bool:
        now = clock.now()
        if now - self.clock < min(self.options.trend_half_life / _TICKS_PER_HALF_LIFE, clock.HOUR):
            return False
        self.clock = now
        self.cluster.each("advance", now)
        return True

    def _state(self) -> str:
        """A digest of all that the published values and their history depend on."""
        progress, keeps_history = self.journal.progress, self._plan.settings.history.every_minutes > 0
        causes = (progress.commit, progress.at, self.options, self.registry.promotions(), VIEWS, keeps_history)
        return hashlib.sha256(repr((causes, self._edition)).encode()).hexdigest()
