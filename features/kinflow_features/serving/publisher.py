"""Moves dirty rows from the shards to the online store, at the store's own pace."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
import polars as pl

from kinflow_features.serving import charts
from kinflow_features.serving.marker import Marker, decode_marker, read_marker
from kinflow_features.serving.online_store import OnlineStore, StoreUnavailableError
from kinflow_features.serving.views import HASHTAG, HASHTAG_STATS, USER, Update
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.routing import named, split_named
from kinflow_streams import clock

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")

PATIENCE_SECONDS = 30
_ROWS_AT_ONCE = 20_000
_CHECK_SECONDS = 2.0
_REST_PER_WORK = 4  # during a backlog, most rows would only be written again


class Publisher:
    """A thread. Rows carry their values as of the write, so a slow store costs freshness but no memory.

    Every write replaces the marker. If the one that it finds is not the last one written, the store has lost rows.
    """

    def __init__(self, cluster: Cluster, store: OnlineStore, seed: int, marker: Marker, is_stale: bool) -> None:
        self._cluster, self._store, self._seed = cluster, store, seed
        self._marker, self._is_stale = marker, is_stale
        self._wake, self._stop = threading.Event(), threading.Event()
        self._waiting: list[threading.Event] = []
        self._error: BaseException | None = None
        self._outage: tuple[float, StoreUnavailableError] | None = None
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
        self.notify()
        return written

    def raise_failure(self) -> None:
        if self._error:
            raise self._error

    def raise_long_outage(self) -> None:
        """For those who wait on a barrier. The publisher itself goes on trying."""
        if (outage := self._outage) and time.monotonic() > outage[0] + PATIENCE_SECONDS:
            raise StoreUnavailableError(
                f"{outage[1]} The work is kept, and is published once kinflow reaches the store."
            )

    def finish(self, state: str, clock: int) -> None:
        """Write all that is dirty, then mark the store as holding exactly this state."""
        written = self.barrier()
        while not written.wait(0.05):
            self.raise_failure()
            self.raise_long_outage()
        self.stop()
        if not self._swap([], Marker(self._marker.home, state, clock)):
            self._swap([], self._next_marker())
            raise StoreUnavailableError(
                "The online store has just lost rows. `kinflow run --until-idle` restores them."
            )

    def stop(self) -> None:
        self._stop.set()
        self.notify()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                self._wake.clear()
                waiting = self._waiting.copy()
                if self._is_stale:
                    self._refill()
                self._sweep()
                if waiting or time.monotonic() > self._check_at:
                    self._is_stale |= self._patiently(lambda: read_marker(self._store)) != self._marker
                    self._check_at = time.monotonic() + _CHECK_SECONDS
                if not self._is_stale and not self._stop.is_set():
                    for written in waiting:
                        self._waiting.remove(written)
                        written.set()
                    self._wake.wait(_CHECK_SECONDS)
        except BaseException as error:
            self._error = error

    def _sweep(self) -> None:
        """Write the rows that are dirty now, and the charts, which take a scan of all tags and so wait a little."""
        for _ in range(0, max(self._cluster.each("longest_queue")), _ROWS_AT_ONCE):
            if self._stop.is_set():
                return
            drained = self._cluster.each("drain", _ROWS_AT_ONCE)
            started = time.monotonic()
            for updates in drained:
                self._charts_are_stale |= any(update.view == HASHTAG_STATS.name for update in updates)
                self._write(updates)
            if self.yield_to_backlog and not self._waiting:
                self._stop.wait(min(_REST_PER_WORK * (time.monotonic() - started), 5))
        if self._charts_are_stale and (self._waiting or time.monotonic() > self._charts_at):
            self._write([charts.merge(self._cluster.each("leaders"))])
            self._charts_are_stale, self._charts_at = False, time.monotonic() + _CHECK_SECONDS

    def _refill(self) -> None:
        """Mark every row dirty, including those that only the store still knows of."""

        def adopt_stored_ids() -> None:
            for entity in (USER, HASHTAG):
                for ids in self._store.ids(entity):
                    stored = named(pl.Series(ids, dtype=pl.String), self._seed)
                    self._cluster.adopt(entity, split_named(stored, self._cluster.size))

        self._write([])
        self._is_stale, self._charts_are_stale = False, True
        self._patiently(adopt_stored_ids)
        self._cluster.each("republish")

    def _write(self, updates: Sequence[Update]) -> None:
        marker = self._next_marker()
        self._is_stale |= not self._patiently(lambda: self._swap(updates, marker))

    def _swap(self, updates: Sequence[Update], marker: Marker) -> bool:
        """Whether the store was as the last write left it, or as an earlier try of this one did."""
        found = decode_marker(self._store.write(updates, clock.now(), msgspec.json.encode(marker)))
        expected, self._marker = (self._marker, marker), marker
        return found in expected

    def _next_marker(self) -> Marker:
        return msgspec.structs.replace(self._marker, state=uuid.uuid4().hex)

    def _patiently(self, action: Callable[[], _Result]) -> _Result:
        while True:
            try:
                result = action()
            except StoreUnavailableError as error:
                if not self._outage:
                    log.warning("%s Trying again.", error)
                self._outage = self._outage or (time.monotonic(), error)
                if self._stop.wait(1):
                    raise
            else:
                if self._outage:
                    log.info("The online store is back.")
                self._outage = None
                return result
