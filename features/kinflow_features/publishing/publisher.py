"""Moves dirty rows from the shards to the online store, at the store's own pace."""

import threading
import time
import uuid

import msgspec
import polars as pl

from kinflow_features.publishing.marker import Marker, decode_marker, read_marker
from kinflow_features.publishing.recorder import Recorder
from kinflow_features.publishing.writers import Writers
from kinflow_features.serving import charts
from kinflow_features.serving.online_store import OnlineStore, StoreUnavailableError
from kinflow_features.serving.views import HASHTAG, USER
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.routing import named, split_named
from kinflow_streams import clock

PATIENCE_SECONDS = 30
_ROWS_AT_ONCE = 20_000
_CHECK_SECONDS = 2.0
_REST_PER_WORK = 4  # during a backlog, most rows would only be written again


class Publisher:
    """A thread. Rows carry their values as of the write, so a slow store costs freshness but no memory."""

    def __init__(
        self, cluster: Cluster, store: OnlineStore, writers: Writers, recorder: Recorder, seed: int, marker: Marker
    ) -> None:
        """`marker` is the one that the store should hold. If it holds another, every row is written again."""
        self._cluster, self._store, self._writers, self._recorder = cluster, store, writers, recorder
        self._seed, self._marker = seed, marker
        self._wake, self._stop = threading.Event(), writers.stopping
        self._waiting: list[tuple[threading.Event, bool]] = []
        self._error: BaseException | None = None
        self._check_at = self._charts_at = 0.0
        self._charts_are_stale = self._must_refill = False
        self.yield_to_backlog = False
        self.published_until, self._notified_at = 0, clock.now()  # every commit before the first is in the store
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self._thread.start()

    def notify(self) -> None:
        """There may be dirty rows. Every commit so far has reached the shards."""
        self._notified_at = clock.now()
        self._wake.set()

    @property
    def is_store_away(self) -> bool:
        return self._writers.outage is not None

    def barrier(self, recorded: bool = False, refilled: bool = False) -> threading.Event:
        """Set once every row that is dirty now is in the store; if asked, in the history too, or every row at all."""
        self._must_refill |= refilled
        self._waiting.append((written := threading.Event(), recorded))
        self.notify()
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
        writers = self._writers
        try:
            writers.has_lost_rows = not writers.patiently(lambda: self._mark(self._next_marker()))
            while not self._stop.is_set():
                self._wake.clear()
                waiting, started, notified_at = self._waiting.copy(), time.monotonic(), self._notified_at
                if writers.has_lost_rows or self._must_refill:
                    self._refill()
                self._sweep()
                if waiting or time.monotonic() > self._check_at:
                    self._check()
                if writers.has_lost_rows or self._stop.is_set():
                    continue
                self.published_until = notified_at
                for written, recorded in waiting:
                    self._waiting.remove((written, recorded))
                    self._recorder.awaited.append(written) if recorded else written.set()
                if not self._recorder.work((time.monotonic() - started) / 4, is_busy=self.yield_to_backlog):
                    self._wake.wait(_CHECK_SECONDS)
        except BaseException as error:
            self._error = error

    def _sweep(self) -> None:
        """Write the rows that are dirty now, and the charts, which take a scan of all tags and so wait a little."""
        rounds = -(-max(self._cluster.each("longest_queue")) // _ROWS_AT_ONCE)
        ahead = self._cluster.start_each("drain", _ROWS_AT_ONCE) if rounds else []
        for left in reversed(range(rounds)):
            if self._stop.is_set():
                return
            # The shards read the next rows while these are written.
            drained, ahead = ahead, self._cluster.start_each("drain", _ROWS_AT_ONCE) if left else []
            started = time.monotonic()
            for written in self._writers.give("write", drained):
                self._charts_are_stale |= written.any_tags
                self._recorder.has_changes |= written.any_rows
            if self.yield_to_backlog and not self._waiting:
                self._stop.wait(min(_REST_PER_WORK * (time.monotonic() - started), 5))
        if self._charts_are_stale and (self._waiting or time.monotonic() > self._charts_at):
            merged = charts.merge(self._cluster.each("leaders"))
            self._writers.give("write", [[merged]])
            self._recorder.charts, self._recorder.has_changes = merged, True
            self._charts_are_stale, self._charts_at = False, time.monotonic() + _CHECK_SECONDS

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

        self._writers.tell("check")  # they forget the markers that were lost
        self._writers.has_lost_rows, self._must_refill, self._charts_are_stale = False, False, True
        self._writers.patiently(adopt_stored_ids)
        self._cluster.each("republish")

    def _mark(self, marker: Marker) -> bool:
        """Whether the store held the last one."""
        found = decode_marker(self._store.write([], clock.now(), msgspec.json.encode(marker)))
        expected, self._marker = self._marker, marker
        return found == expected

    def _next_marker(self) -> Marker:
        return msgspec.structs.replace(self._marker, state=uuid.uuid4().hex)
