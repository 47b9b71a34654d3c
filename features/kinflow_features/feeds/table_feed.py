"""The views that hold what a job computed: embeddings, and the friendship paradox."""

from collections.abc import Callable

import numpy as np

from kinflow_features.feeds.columns import Columns, scalars, vectors, words
from kinflow_features.feeds.feed import Current, ExactFeed
from kinflow_features.serving.views import VECTOR, View
from kinflow_features.structures.names import Names
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Ints, Mask, Rows, with_room


class TableFeed(ExactFeed):
    """A row is served only while `may_serve` says so: a table outlives deletes, opt-outs and erasures."""

    def __init__(self, view: View, names: Names, may_serve: Callable[[Ints], Mask]) -> None:
        super().__init__(names)
        self.view, self._may_serve = view, may_serve
        self._is_embedding = view.features[0].type == VECTOR
        self._version, self._table = "", Table.empty()
        self._is_served: Mask = np.zeros(0, bool)

    def use(self, version: str, table: Table, rows: Ints) -> None:
        """`rows` are all that this shard serves."""
        if version == self._version:
            return
        before, self._version, self._table = self._table, version, table
        self.stale.add(self._turned(rows))
        rows = rows[self._is_served[rows]]
        if not self._is_embedding and len(before.keys):  # an embedding's rows name their version, so they all change
            old, new = (each.get(self._names.keys[rows]).view(np.int32) for each in (before, table))
            rows = rows[(old != new).any(axis=1)]
        self.stale.add(rows)

    def recheck(self, rows: Ints) -> None:
        """Mark those rows that must now appear or go."""
        if len(self._table.keys):
            self.dirty.add(self._turned(rows))

    def is_present(self, rows: Ints) -> Mask:
        return self._table.has(self._names.keys[rows]) & self._may_serve(rows)

    def columns(self, rows: Rows, now: int) -> Columns:
        values = self._table.get(self._names.keys[rows])
        if self._is_embedding:
            version = words([self._version], np.zeros(len(rows)))
            return {"vector": vectors(values, np.ones(len(rows), bool)), "embedding_version": version}
        by_feature = values.T.astype(np.float64).reshape(len(self.view.features), len(rows))
        return {
            f.name: scalars(column, ~np.isnan(column)) for f, column in zip(self.view.features, by_feature, strict=True)
        }

    def _current(self, rows: Rows, now: int, only_changes: bool) -> Current:
        self.recheck(rows)  # a row that turned since the last pass may turn back before the next
        return super()._current(rows, now, only_changes)

    def _turned(self, rows: Ints) -> Ints:
        self._is_served = with_room(self._is_served, len(self._names))
        turned: Ints = rows[self._is_served[rows] != self.is_present(rows)]
        self._is_served[turned] = ~self._is_served[turned]
        return turned
