"""Builds a history from dated events: what would have been published at the end of each period."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from kinflow_features.feeds import charts
from kinflow_features.history.parts import History, NewParts
from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.hosts import InProcess
from kinflow_features.sharding.routing import ROUTED_COLUMNS, route
from kinflow_streams import clock
from kinflow_streams.erasure import without_erased
from kinflow_streams.errors import KinflowError
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind

MOST_PERIODS = 10_000
_ROWS_AT_ONCE = 100_000


class UnreplayableError(KinflowError):
    pass


class Replay:
    """Events are sorted into periods on disk, so the files may come in any order."""

    def __init__(self, period: int, seed: int, scratch: Path) -> None:
        self._period, self._seed, self._scratch = period, seed, scratch
        self._files: dict[int | None, list[Path]] = {}  # by the end of their period; None for undated rows
        self._erased, self._arrivals = KeyIndex(), 1

    def sort(self, tables: Iterable[pl.DataFrame]) -> None:
        ts = pl.col("ts")
        for n, events in enumerate(tables):
            self._erased.add(events.filter(kind=Kind.ERASE.value)["key"].to_numpy())
            events = events.select(
                *ROUTED_COLUMNS,
                "post",
                arrival=pl.int_range(self._arrivals, self._arrivals + len(events)),
                end=pl.when(ts != clock.UNDATED).then((ts // self._period + 1) * self._period),
            )
            self._arrivals += len(events)
            for (end,), some in events.partition_by("end", as_dict=True).items():
                self._files.setdefault(end, []).append(path := self._scratch / f"{end}-{n}.arrow")
                some.write_ipc(path, compression="lz4")
            if len(self._files) > MOST_PERIODS:
                raise UnreplayableError(f"The events span over {MOST_PERIODS:,} periods. Give --history a longer one.")

    def record(self, history: History, options: FeatureOptions) -> int:
        """Returns the number of periods. Undated rows count from the first; one that has not ended is left out."""
        undated = self._files.pop(None, [])
        if not self._files:
            raise UnreplayableError("No event has a `ts`, so there is no history to replay. Leave out --history.")
        ends = sorted(end for end in self._files if end is not None and end <= clock.now())
        cluster = Cluster(InProcess(), 1, options, ends[0] if ends else 0)
        cluster.use(Models())
        for end in ends:
            for path in [*undated, *self._files[end]]:
                events = without_erased(pl.read_ipc(path.read_bytes()), self._erased, self._seed)
                cluster.apply([route(events, self._seed, 1, options.own)], [0])
            undated = []
            cluster.each("advance", end)
            cluster.spread(exact=True)
            parts = NewParts(history)
            cluster.each("note_loaded", False)  # one queue for each view, so that a part names an id once
            while updates := cluster.each("drain_stale", _ROWS_AT_ONCE, end)[0]:
                for update in updates:
                    parts.add(update, end)
            parts.add(charts.merge(cluster.each("leaders", end)), end)
            parts.seal()
        return len(ends)
