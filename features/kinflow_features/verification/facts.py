"""What holds now, according to the journal."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_features.labels import AGE_EDGES
from kinflow_features.scores.batch import FixedGraph
from kinflow_streams import clock
from kinflow_streams.arrays import Ints
from kinflow_streams.erasure import without_erased
from kinflow_streams.events import SCHEMA, column_keys
from kinflow_streams.journal.compaction import erased_keys
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import read_part
from kinflow_streams.kinds import Gender, Kind
from kinflow_streams.limits import MAX_AGE

_COLUMNS = [name for name in SCHEMA if name != "text"]


class Facts:
    """Users are numbered by their place in `ids`."""

    def __init__(self, journal: Journal, now: int) -> None:
        self.seed, self._now, erased = journal.header.seed, now, erased_keys(journal.parts())
        nothing = SCHEMA.to_frame().select(*_COLUMNS, arrival=pl.lit(0, pl.Int64)).clear()
        parts = (without_erased(read_part(part, _COLUMNS), erased, self.seed) for part in journal.parts())
        events = pl.concat([nothing, *(part.select(nothing.columns) for part in parts)])
        self.ids = pl.concat([events["user"].unique(), events["other"].unique()]).drop_nulls().unique()
        events = events.with_columns(pl.col("user", "other").cast(pl.Enum(self.ids)).to_physical().cast(pl.Int32))
        self._events = {kind: events.filter(kind=kind.value) for kind in Kind}

    def latest(self, kind: Kind) -> pl.DataFrame:
        """The winning event of each identity, where that is no undoing."""
        events, identity = self._events[kind], ["user", "id", "key"]
        if kind == Kind.FOLLOW:
            named = self._events[Kind.FOLLOW_ID].select("user", "id", "other")
            unfollows = self._events[Kind.UNFOLLOW_ID].drop("other").join(named, ["user", "id"])
            identity, columns = ["user", "other"], ["user", "other", "live", "ts", "arrival", "own"]
            events = pl.concat([events[columns], unfollows.with_columns(live=False)[columns]])
        return events.sort("ts", "arrival").unique(identity, keep="last").filter("live")

    def column(self, kind: Kind, values: pl.Expr, **having: str) -> Ints:
        """For each user, from their latest event of this kind; 0 if they have none."""
        events, column = self.latest(kind).filter(True, **having), np.zeros(len(self.ids), np.int64)
        column[events["user"].to_numpy()] = events.with_columns(value=values)["value"].to_numpy()
        return column

    @cached_property
    def graph(self) -> FixedGraph:
        follows, size = self.latest(Kind.FOLLOW), len(self.ids)
        cells = np.ones(len(follows), np.float32), (follows["user"].to_numpy(), follows["other"].to_numpy())
        return FixedGraph(column_keys(self.ids, self.seed), sparse.csr_array(cells, shape=(size, size)))

    @cached_property
    def opted_out(self) -> Ints:
        return self.column(Kind.OPT_OUT, pl.lit(1))

    @cached_property
    def genders(self) -> Ints:
        return self.column(Kind.GENDER, pl.col("gender"))

    @cached_property
    def labels(self) -> Ints:
        years = pl.col("age") + ((self._now - pl.col("age_at")) // clock.YEAR).clip(0)
        age = self.column(Kind.AGE, years.clip(1, MAX_AGE))
        labels = [self.genders * (self.genders != Gender.OTHER), (np.digitize(age, AGE_EDGES) + 1) * (age > 0), age]
        return (np.column_stack(labels) * (1 - self.opted_out[:, None])).astype(np.int8)
