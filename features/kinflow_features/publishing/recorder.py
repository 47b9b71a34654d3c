"""Copies published rows into the history, in rounds. A round takes each changed row once, a few at a time."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kinflow_features.feeds.feed import Recalled
from kinflow_features.history.part_file import read_part
from kinflow_features.history.parts import History
from kinflow_features.publishing.writers import Writers
from kinflow_features.serving.views import CHART, Update
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.routing import named, split_named
from kinflow_streams.key_index import KeyIndex

_ROWS_BESIDE_TRAFFIC, _ROWS_IN_A_HURRY = 4000, 50_000


@dataclass(frozen=True)
class Recording:
    history: History
    every_seconds: float  # 0 turns it off
    is_current: bool  # it holds what the store held at the start, as it does after a clean stop


class Recorder:
    """A change is recorded at once after a quiet spell, and otherwise when the cadence next allows."""

    def __init__(self, cluster: Cluster, writers: Writers, seed: int, recording: Recording) -> None:
        self._cluster, self._writers, self._seed, self._recording = cluster, writers, seed, recording
        self._is_current = recording.is_current
        self._round: Iterator[None] | None = None
        self._not_before = time.monotonic()
        self.awaited: list[threading.Event] = []  # each is set at the end of the next round to begin
        self.has_changes = False
        self.charts: Update | None = None  # as last published, if that is since the last round

    def work(self, seconds: float, is_busy: bool) -> bool:
        """Returns whether there is more to do. While the pipeline is busy, a round may be put off by one cadence."""
        every, now = self._recording.every_seconds, time.monotonic()
        if not every:
            while self.awaited:
                self.awaited.pop().set()
            return False
        is_due = self.has_changes and now > self._not_before + is_busy * every
        if not self._round and (self.awaited or is_due):
            self._round, self._not_before = self._steps(), now + every
        for _ in self._round or ():
            if time.monotonic() > now + seconds:
                return True
        self._round = None
        return bool(self.awaited)

    def _steps(self) -> Iterator[None]:
        awaited, self.awaited, self.has_changes = self.awaited, [], False
        if not self._is_current:
            yield from self._adopt_recorded_ids()
            self._is_current = True
        self._cluster.each("begin_recording")
        while True:
            most = _ROWS_IN_A_HURRY if awaited or self.awaited else _ROWS_BESIDE_TRAFFIC
            if not any(
                each.any_rows for each in self._writers.give("record", self._cluster.start_each("recall", most))
            ):
                break
            yield
        if self.charts:
            self._writers.give("record", [Recalled(self.charts)])
            self.charts = None
        self._writers.tell("seal")
        for recorded in awaited:
            recorded.set()

    def _adopt_recorded_ids(self) -> Iterator[None]:
        """A crash may have come between a row's removal and its record."""
        for view in (view for view in self._recording.history.views() if view.entity != CHART):
            seen = KeyIndex()
            for rows in (
                rows for path in self._recording.history.parts(view) for rows in read_part(path, [view.entity])
            ):
                known, stored = len(seen), named(pl.Series(rows[0]), self._seed)
                new = stored.take(np.flatnonzero(seen.add(stored.keys) >= known))
                self._cluster.adopt(view.entity, split_named(new, self._cluster.size), view.name)
                yield
