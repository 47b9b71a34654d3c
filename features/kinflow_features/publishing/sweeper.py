"""Carries rows from the shards to the writers: all the dirty ones, and stale ones in the time that is left."""

import time
from collections.abc import Callable, Iterator

from kinflow_features.feeds import charts
from kinflow_features.publishing.recorder import Recorder
from kinflow_features.publishing.writers import Writers
from kinflow_features.sharding.cluster import Cluster

_ROWS_AT_ONCE = 40_000
_CHART_SECONDS = 2.0


class Sweeper:
    def __init__(self, cluster: Cluster, writers: Writers, recorder: Recorder) -> None:
        self._cluster, self._writers, self._recorder = cluster, writers, recorder
        self.charts_are_stale = False
        self._charts_at = 0.0

    def count_waiting(self) -> tuple[int, int]:
        """Dirty rows and stale ones, each in the longest queue of any shard."""
        dirty_rows, stale_rows = map(max, zip(*self._cluster.each("waiting"), strict=True))
        return dirty_rows, stale_rows

    def dirty_rounds(self, rows: int) -> Iterator[float]:
        """Gives each round's seconds."""
        started = time.monotonic()
        for _ in self._rounds("drain", _ROWS_AT_ONCE, rows, lambda: True):
            yield time.monotonic() - started
            started = time.monotonic()

    def write_stale(self, rows: int, at_once: int, goes_on: Callable[[], bool]) -> int:
        """Returns how far each queue has moved up."""
        return at_once * sum(1 for _ in self._rounds("drain_stale", at_once, rows, goes_on))

    def write_charts(self, hurry: bool) -> None:
        """They take a scan of all tags, and so wait a little."""
        if self.charts_are_stale and (hurry or time.monotonic() > self._charts_at):
            merged = charts.merge(self._cluster.each("leaders"))
            self._writers.give("write", [[merged]])
            self._recorder.charts, self._recorder.has_changes = merged, True
            self.charts_are_stale, self._charts_at = False, time.monotonic() + _CHART_SECONDS

    def _rounds(self, method: str, at_once: int, waiting: int, goes_on: Callable[[], bool]) -> Iterator[None]:
        """The shards read the next rows while these are written. Rows that were read are written before any others."""
        ahead = self._cluster.start_each(method, at_once) if waiting else []
        while ahead and not self._writers.stopping.is_set():
            waiting -= at_once
            drained, ahead = ahead, self._cluster.start_each(method, at_once) if waiting > 0 and goes_on() else []
            for written in self._writers.give("write", drained):
                self.charts_are_stale |= written.any_tags
                self._recorder.has_changes |= written.any_rows
            yield
