"""Moves dirty rows from the shards to the online store, at the store's own pace."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
import polars as pl

from kinflow_features.serving import charts
from kinflow_features.serving.online_store import OnlineStore, StoreUnavailableError
from kinflow_features.serving.views import HASHTAG, HASHTAG_STATS, USER, Update
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.routing import named, split_named
from kinflow_streams import clock

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

_ROWS_AT_ONCE = 20_000
_CHECK_SECONDS = 2.0
_REST_PER_WORK = 4  # during a backlog, most rows would only be written again


class Marker(msgspec.Struct, frozen=True):
    """What the store holds. While a pipeline writes to it, `state` is a value that matches nothing later."""

    home: str
    state: str
    clock: int  # the time up to which ages and trends had advanced


def read_marker(store: OnlineStore) -> Marker | None:
    stored = store.read_marker()
    return msgspec.json.decode(stored, type=Marker) if stored else None


class Publisher:
    """A thread. Rows carry their values as of the write, so a slow store costs freshness but no memory."""

    def __init__(
        self, cluster: Cluster, store: OnlineStore, seed: int, marker: Marker, is_stale: bool, patience: float
    ) -> None:
        self._cluster, self._store, self._seed, self._patience = cluster, store, seed, patience
        self._marker, self._is_stale = msgspec.json.encode(marker), is_stale
        self._store.write_marker(self._marker)
        self._wake, self._stop = threading.Event(), threading.Event()
        self._waiting: list[threading.Event] = []
        self._error: BaseException | None = None
        self._check_at = self._charts_at = 0.0
        self._charts_are_stale = False
        self.yield_to_backlog = False
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self._thread.start()

    def notify(self) -> None:
        """There may be dirty rows."""
        self._wake.set()

    def barrier(self) -> threading.Event:
        """An event that is set once every row that is dirty now has been written."""
        self._waiting.append(written := threading.Event())
        self._check_at = 0.0
        self.notify()
        return written

    def raise_failure(self) -> None:
        if self._error:
            raise self._error

    def stop(self) -> None:
        self._stop.set()
        self.notify()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                self._wake.clear()
                waiting = self._waiting.copy()
                self._refill_if_stale()
                if self._sweep():
                    for written in waiting:
                        self._waiting.remove(written)
                        written.set()
                    self._wake.wait(_CHECK_SECONDS)
        except BaseException as error:
            self._error = error

    def _sweep(self) -> bool:
        """Write the rows that are dirty now. False if cut short, or if the store may have lost some meanwhile."""
        for _ in range(0, max(self._cluster.each("longest_queue")), _ROWS_AT_ONCE):
            if self._stop.is_set():
                return False
            drained = self._cluster.each("drain", _ROWS_AT_ONCE)
            started = time.monotonic()
            for updates in drained:
                self._write(updates)
            if self.yield_to_backlog and not self._waiting:
                self._stop.wait(min(_REST_PER_WORK * (time.monotonic() - started), 5))
        self._write_charts()
        return not (self._waiting and self._has_lost_rows())

    def _write_charts(self) -> None:
        """They take a scan of all tags, so not at every epoch."""
        if self._charts_are_stale and (self._waiting or time.monotonic() > self._charts_at):
            update = charts.merge(self._cluster.each("leaders"))
            self._write([update])
            self._charts_are_stale, self._charts_at = False, time.monotonic() + _CHECK_SECONDS

    def _write(self, updates: Sequence[Update]) -> None:
        self._charts_are_stale |= any(update.view == HASHTAG_STATS.name for update in updates)
        self._patiently(lambda: self._store.write(updates, clock.now()))

    def _has_lost_rows(self) -> bool:
        self._check_at = time.monotonic() + _CHECK_SECONDS
        self._is_stale |= self._patiently(self._store.read_marker) != self._marker
        return self._is_stale

    def _refill_if_stale(self) -> None:
        if self._is_stale or (time.monotonic() > self._check_at and self._has_lost_rows()):
            self._patiently(self._refill)
            self._is_stale, self._charts_are_stale = False, True

    def _refill(self) -> None:
        """Mark every row dirty, including those that only the store still knows of."""
        self._store.write_marker(self._marker)
        for entity in (USER, HASHTAG):
            for ids in self._store.ids(entity):
                self._cluster.adopt(
                    entity, split_named(named(pl.Series(ids, dtype=pl.String), self._seed), self._cluster.size)
                )
        self._cluster.each("republish")

    def _patiently(self, action: Callable[[], _Result]) -> _Result:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return action()
            except StoreUnavailableError as error:
                if time.monotonic() > deadline or self._stop.wait(1):
                    raise
                log.warning("%s Trying again.", error)
