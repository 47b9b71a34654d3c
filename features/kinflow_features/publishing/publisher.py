"""Moves dirty rows from the shards to the online store, at the store's own pace."""

import sys
import threading
import time
import uuid
from dataclasses import dataclass

import msgspec
import polars as pl

from kinflow_features.publishing.marker import Marker, decode_marker, read_marker
from kinflow_features.publishing.recorder import Recorder
from kinflow_features.publishing.sweeper import Sweeper
from kinflow_features.publishing.writers import Writers
from kinflow_features.serving.views import HASHTAG, USER
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.routing import named, split_named
from kinflow_features.stores.online_store import OnlineStore
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams import clock

PATIENCE_SECONDS = 30
_CHECK_SECONDS = 2.0
_QUIET_SECONDS = 0.5
_STALE_ROWS_BESIDE_TRAFFIC, _STALE_ROWS_WHEN_QUIET = 1500, 40_000
_REST_PER_STALE_WORK = 9
_REST_PER_BACKLOG_WORK, _LONGEST_REST_SECONDS = 20, 5  # most rows would only be written again


@dataclass(eq=False)
class _Barrier:
    written: threading.Event
    is_for_history: bool
    stale_rows: int = sys.maxsize  # that are still ahead of it


class Publisher:
    """A thread. Rows carry their values as of the write, so a slow store costs freshness but no memory."""

    def __init__(
        self, cluster: Cluster, store: OnlineStore, writers: Writers, recorder: Recorder, seed: int, marker: Marker
    ) -> None:
        """`marker` is the one that the store should hold. If it holds another, every row is written again."""
        self._cluster, self._store, self._writers, self._recorder = cluster, store, writers, recorder
        self._seed, self._marker = seed, marker
        self._wake, self._stop = threading.Event(), writers.stopping
        self._sweeper = Sweeper(cluster, writers, recorder)
        self._barriers: list[_Barrier] = []
        self._refilled: threading.Event | None = None
        self._error: BaseException | None = None
        self._check_at = self._news_at = self._stale_at = 0.0
        self._must_refill = self.yield_to_backlog = False
        self.published_until, self._notified_at = 0, clock.now()  # every commit before the first is in the store
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self._thread.start()

    def notify(self) -> None:
        """There may be dirty rows. Every commit so far has reached the shards."""
        self._news_at, self._notified_at = time.monotonic(), clock.now()
        self._wake.set()

    @property
    def is_store_away(self) -> bool:
        return self._writers.outage is not None

    def barrier(self, recorded: bool = False, refilled: bool = False) -> threading.Event:
        """Set once every row that waits now is in the store; if asked, in the history too, or every row at all."""
        self._must_refill |= refilled
        self._barriers.append(_Barrier(written := threading.Event(), recorded))
        self._wake.set()
        return written

    def raise_failure(self) -> None:
        if self._error:
            raise self._error

    def raise_long_outage(self) -> None:
        """For those who wait on a barrier. The publisher itself goes on trying."""
        if (outage := self._writers.outage) and time.monotonic() > outage[0] + PATIENCE_SECONDS:
            raise StoreUnavailableError(
                f"{outage[1]} The work is kept, and is published once kinflow reaches the store."
            )

    def finish(self, state: str, clock: int) -> None:
        """Write and record all that is dirty, then mark the store as holding exactly this state."""
        written = self.barrier(recorded=True)
        while not written.wait(0.02):
            self.raise_failure()
            self.raise_long_outage()
        self.stop()
        self._writers.tell("check")
        if self._writers.has_lost_rows or not self._mark(Marker(self._marker.home, state, clock)):
            self._mark(self._next_marker())
            raise StoreUnavailableError(
                "The online store has just lost rows. `kinflow run --until-idle` restores them."
            )

    def stop(self) -> None:
        self._stop.set()
        self.notify()
        self._thread.join()

    def _run(self) -> None:
        try:
            self._writers.has_lost_rows = not self._writers.patiently(lambda: self._mark(self._next_marker()))
            while not self._stop.is_set():
                self._wake.clear()
                self._wake.wait(self._work())
        except BaseException as error:
            self._error = error

    def _work(self) -> float:
        """Returns how long it may sleep, unless it is woken."""
        writers, barriers, notified_at = self._writers, self._barriers.copy(), self._notified_at
        if writers.has_lost_rows or self._must_refill:
            self._refill()
        started, stale = time.monotonic(), self._write_dirty()
        share = (time.monotonic() - started) / 4  # that the less urgent work gets even so
        moved = self._write_stale(stale, share)
        for barrier in barriers:
            barrier.stale_rows = min(barrier.stale_rows, stale) - moved
        reached = [barrier for barrier in barriers if barrier.stale_rows <= 0]
        self._sweeper.write_charts(hurry=bool(reached))
        if reached or time.monotonic() > self._check_at:
            self._check()
        if writers.has_lost_rows or self._stop.is_set():
            return 0
        for barrier in reached:
            self._barriers.remove(barrier)
            self._recorder.awaited.append(barrier.written) if barrier.is_for_history else barrier.written.set()
        if not self._refilled or self._refilled.is_set():
            self.published_until = notified_at
        if self._recorder.work(share, is_busy=self.yield_to_backlog or stale > moved) or self._barriers:
            return 0
        return min(self._stale_at - time.monotonic(), _CHECK_SECONDS) if stale > moved else _CHECK_SECONDS

    @property
    def _yields(self) -> bool:
        return self.yield_to_backlog and not self._barriers and not self._writers.has_lost_rows

    def _write_dirty(self) -> int:
        """Returns how many stale rows were waiting."""
        dirty, stale = self._sweeper.count_waiting()
        for seconds in self._sweeper.dirty_rounds(dirty):
            until = time.monotonic() + min(_REST_PER_BACKLOG_WORK * seconds, _LONGEST_REST_SECONDS)
            while self._yields and time.monotonic() < until and not self._stop.wait(0.02):
                pass
        return stale

    def _write_stale(self, rows: int, least_seconds: float) -> int:
        """Until there is news. Beside traffic it then rests, unless someone is waiting."""
        started = time.monotonic()
        if not self._barriers and started < self._stale_at:
            return 0
        is_quiet = started > self._news_at + _QUIET_SECONDS and not self._yields

        def goes_on() -> bool:
            is_wanted_elsewhere = self._wake.is_set() or self._writers.has_lost_rows or self._yields
            return time.monotonic() < started + (
                least_seconds * (not self._yields) if is_wanted_elsewhere else _CHECK_SECONDS
            )

        at_once = _STALE_ROWS_WHEN_QUIET if is_quiet else _STALE_ROWS_BESIDE_TRAFFIC
        moved = self._sweeper.write_stale(rows, at_once, goes_on)
        if not is_quiet:
            self._stale_at = time.monotonic() + min(_REST_PER_STALE_WORK * (time.monotonic() - started), 1)
        return moved

    def _check(self) -> None:
        self._writers.has_lost_rows |= self._writers.patiently(lambda: read_marker(self._store)) != self._marker
        self._writers.tell("check")
        self._check_at = time.monotonic() + _CHECK_SECONDS

    def _refill(self) -> None:
        """Mark every row dirty, including those that only the store still knows of."""

        def adopt_stored_ids() -> None:
            self._mark(self._next_marker())
            for entity in (USER, HASHTAG):
                for ids in self._store.ids(entity):
                    stored = named(pl.Series(ids, dtype=pl.String), self._seed)
                    self._cluster.adopt(entity, split_named(stored, self._cluster.size))
                    self._write_dirty()

        self._writers.tell("check")  # they forget the markers that were lost
        self._writers.has_lost_rows, self._must_refill, self._sweeper.charts_are_stale = False, False, True
        for barrier in self._barriers:
            barrier.stale_rows = sys.maxsize
        self._refilled = self.barrier()  # so that it gives way to no backlog
        self._writers.patiently(adopt_stored_ids)
        self._cluster.each("republish")

    def _mark(self, marker: Marker) -> bool:
        """Whether the store held the last one."""
        found = decode_marker(self._store.write([], clock.now(), msgspec.json.encode(marker)))
        expected, self._marker = self._marker, marker
        return found == expected

    def _next_marker(self) -> Marker:
        return msgspec.structs.replace(self._marker, state=uuid.uuid4().hex)
