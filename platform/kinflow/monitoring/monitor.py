"""Watches the pipeline of `kinflow run`, and writes its pulse from a thread, so that a stall is told as it goes on."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from kinflow.monitoring.causes import CAUSE_LABELS, cause_label
from kinflow.monitoring.gauges import Freshness, Outages, Rate, Stall
from kinflow.monitoring.pulse import Phase, Pulse, read_pulse, write_pulse
from kinflow.monitoring.survey import Survey
from kinflow.pipeline.owner import Owner
from kinflow.pipeline.pipeline import Pipeline
from kinflow.pipeline.plan import Plan
from kinflow_streams import clock, stopwatch
from kinflow_streams.places import count_waiting_letters

log = logging.getLogger(__name__)

_EVERY_SECONDS = 1.0
_CURRENT_SECONDS = 60  # a store that is further behind is not sampled
_SERVERS = ("kafka", "schema_registry", "jetstream")


class Monitor:
    def __init__(self, plan: Plan) -> None:
        self._home, self._settings = plan.home, plan.settings
        last = read_pulse(plan.home) or Pulse(0)
        # Until the journal is loaded, the last run's figures of it stand.
        self._pulse = Pulse(0, events=last.events, dead_letters=last.dead_letters, unpurged_since=last.unpurged_since)
        self._survey = Survey(plan.home, 60 * plan.settings.monitoring.drift_every_minutes, last.scores)
        self._freshness, self._rate, self._outages, self.stall = Freshness(), Rate(), Outages(), Stall()
        self._rejected, self._lag = dict.fromkeys(CAUSE_LABELS, 0), dict[str, int]()
        self._is_away, self._has_failed_to_write = dict.fromkeys(_SERVERS, False), False
        self._replay_seconds = 0.0
        self.owner: Owner | None = None

    def note_step(self, pipeline: Pipeline | None) -> None:
        """In the coordinator's thread, after each of its rounds."""
        self.stall.beat()
        if not pipeline:
            return
        if readings := pipeline.readings:
            self._is_away = {name: any(reading.is_away.get(name) for reading in readings) for name in _SERVERS}
            self._lag = self._lag | {place: lag for reading in readings for place, lag in reading.lag.items()}
            for cause, count in (pair for reading in readings for pair in reading.causes.items()):
                self._rejected[cause_label(cause)] += count
        publisher = pipeline.publisher
        is_behind = pipeline.has_backlog or publisher.is_store_away or self._freshness.seconds > _CURRENT_SECONDS
        self._survey.keep_up(pipeline.cluster, is_current=publisher.published_until > 0 and not is_behind)

    def write(self, phase: Phase | None = None) -> None:
        self._pulse = self._take()
        try:
            write_pulse(self._home, replace(self._pulse, phase=phase or self._pulse.phase))
        except OSError as error:
            if not self._has_failed_to_write:
                log.warning("The pulse cannot be written, so the metrics will be stale: %s", error)
            self._has_failed_to_write = True

    def _take(self) -> Pulse:
        owner = self.owner
        pipeline, is_full = owner.pipeline if owner else None, bool(owner and owner.is_full)
        is_store_away = pipeline.publisher.is_store_away if pipeline else bool(owner and owner.is_store_away)
        is_waiting = not owner or is_full or is_store_away
        of_journal = self._of_journal(pipeline) if pipeline else {"events_per_second": 0.0}
        return replace(
            self._pulse,
            **of_journal,
            at=clock.now(),
            phase="running" if pipeline else "waiting" if is_waiting else "loading",
            stalled_seconds=self.stall.seconds(is_store_away),
            patience_seconds=self._patience_seconds(),
            rejected=self._rejected.copy(),
            lag=self._lag,
            freshness_seconds=self._freshness.seconds,
            stage_seconds=stopwatch.seconds.copy(),
            shards=self._survey.shards,
            scores=self._survey.scores,
            outage_seconds=self._outages.seconds({"store": is_store_away, "disk": is_full, **self._is_away}),
            reloads=owner.reloads if owner else 0,
            erase_within_seconds=3600 * self._settings.erase_within_hours,
        )

    def _patience_seconds(self) -> float:
        """A full scoring pass is a single stage. It grows with the home, as the time to replay the journal does."""
        if not self._survey.shards:  # it has not been loaded yet
            self._replay_seconds = stopwatch.seconds.get("apply", 0)
        return self._settings.monitoring.hang_seconds + self._replay_seconds

    def _of_journal(self, pipeline: Pipeline) -> dict[str, Any]:
        progress = pipeline.journal.progress
        self._freshness.update(pipeline.journal.tail, pipeline.publisher.published_until)
        return {
            "events": progress.events,
            "events_per_second": self._rate.per_second(progress.events),
            "dead_letters": count_waiting_letters(progress),
            "unpurged_since": progress.unpurged_since,
        }


@contextmanager
def monitoring(plan: Plan) -> Iterator[Monitor]:
    """Only the holder of the home's run lock may."""
    monitor, stop = Monitor(plan), threading.Event()

    def keep_writing() -> None:
        while not stop.wait(_EVERY_SECONDS):
            monitor.write()

    monitor.write()
    thread = threading.Thread(target=keep_writing, name="pulse", daemon=True)
    thread.start()
    try:
        yield monitor
    finally:
        stop.set()
        thread.join()
        monitor.write("stopped")
