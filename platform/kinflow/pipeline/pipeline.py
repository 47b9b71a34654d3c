"""The coordinator. It holds no events: it commits, tells the shards when to work, and answers the inbox."""

import hashlib
import time
from contextlib import ExitStack

from kinflow.pipeline.intake import Intake
from kinflow.pipeline.plan import Plan
from kinflow.pipeline.requests import Requests
from kinflow.pipeline.scoring import ScorePacing
from kinflow.pipeline.snapshots import Snapshots
from kinflow_features.serving.marker import Marker, read_marker
from kinflow_features.serving.publisher import Publisher
from kinflow_features.serving.views import VIEWS
from kinflow_features.sharding.actors import RayActors
from kinflow_features.sharding.cluster import Cluster
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_training.catalogue import promoted_models
from kinflow_training.registry import Registry

_TICKS_PER_HALF_LIFE = 24


class Pipeline:
    """Needs a running Ray and the home's writer lock. End it with `finish`, or after a failure with `abandon`."""

    def __init__(self, plan: Plan) -> None:
        self._options, self._registry = plan.feature_options(), Registry(plan.home.models)
        self.journal = Journal(plan.home.journal)
        self.has_backlog = self.is_at_end = False
        self._resources = ExitStack()
        try:
            self._open(plan)
        except BaseException:
            self.abandon()
            raise

    def _open(self, plan: Plan) -> None:
        self.journal.discard_uncommitted()
        repository, header = plan.repository(), self.journal.header
        self._store = repository.open_store()
        self._resources.callback(self._store.close)
        marker = read_marker(self._store)
        if marker and marker.home != header.id:
            raise KinflowError(
                f"The online store holds another home's features under the project {plan.settings.project!r}. "
                "Use an empty one, or choose another `project` setting."
            )
        is_published = marker is not None and marker.state == self._state()
        self._clock = marker.clock if marker and is_published else clock.now()

        actors = RayActors()
        self._resources.callback(actors.close)
        self._cluster = Cluster(actors, plan.settings.shards, self._options, self._clock)
        self._intake = Intake(actors, self.journal, self._cluster, plan.settings.kafka.readers if plan.kafka else 1)
        repository.prepare()  # while the actors start
        if plan.kafka:
            self._intake.subscribe(plan.kafka, watch_for_end=not plan.is_endless)
        self._intake.replay()
        self._cluster.use(promoted_models(self._registry))
        if is_published:
            self._cluster.each("assume_published")
        self._intake.release_memory()

        found = marker or Marker(header.id, "", self._clock)
        self._publisher = Publisher(self._cluster, self._store, header.seed, found, is_stale=not is_published)
        self._resources.callback(self._publisher.stop)
        self._scores, self._snapshots = ScorePacing(self._cluster), Snapshots(self.journal)
        self._resources.callback(self._snapshots.cancel)
        self._requests = Requests(plan.home, self._cluster, self._intake, self._scores, self._publisher)

    @property
    def is_answering(self) -> bool:
        return self._requests.is_busy

    def step(self) -> None:
        """One epoch and its upkeep. It waits a moment when there is nothing to do."""
        self._publisher.raise_failure()
        self._requests.take()
        readings = self._intake.epoch()
        self.has_backlog = self._publisher.yield_to_backlog = any(reading.has_backlog for reading in readings)
        self.is_at_end = all(reading.is_at_end for reading in readings)
        has_changed = any(reading.segment for reading in readings) | self._tick()
        if has_changed:
            self._scores.note_change()
        self._requests.follow_up(readings)
        if self._scores.keep_up(self.has_backlog) or has_changed:
            self._publisher.notify()
        self._snapshots.keep_up(self.has_backlog)
        if not readings:
            time.sleep(0.02)

    def finish(self) -> None:
        """Settle and publish everything, then mark the store as whole, so the next start need not rewrite it."""
        with self._resources:
            self._publisher.yield_to_backlog = False
            self._intake.show_progress(wait=True)
            self._scores.settle()
            self._publisher.finish(self._state(), self._clock)
            self._snapshots.finish()

    def abandon(self) -> None:
        self._resources.close()

    def _tick(self) -> bool:
        now = clock.now()
        if now - self._clock < min(self._options.trend_half_life / _TICKS_PER_HALF_LIFE, clock.HOUR):
            return False
        self._clock = now
        self._cluster.each("advance", now)
        return True

    def _state(self) -> str:
        """A digest of all that the published values depend on."""
        causes = (
            self.journal.progress.commit,
            self.journal.progress.at,
            self._options,
            self._registry.promotions(),
            VIEWS,
        )
        return hashlib.sha256(repr(causes).encode()).hexdigest()
