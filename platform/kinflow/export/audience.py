"""The rows of a view that meet a condition, with columns from any view of the same entity."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl
import pyarrow as pa

from kinflow.export.condition import Condition
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.references import suggestion
from kinflow_features.serving.views import COUNT, TEXT, VIEWS, View, Views
from kinflow_streams.errors import KinflowError

_ROW = "_row"


class Audience:
    """Within it, a feature's column is named `VIEW:FEATURE`."""

    def __init__(
        self, view: View, columns: Sequence[str] | None = None, where: str | None = None, views: Views = VIEWS
    ) -> None:
        """The id always comes first. With no `columns`, the view's own features follow."""
        self._view, self._views = view, views
        related = [other for other in views.values() if other.entity == view.entity]
        self._types = {f"{other.name}:{f.name}": f.type for other in related for f in other.features}
        self._types[view.entity] = TEXT
        self._shown = {view.entity: view.entity}
        for name in view.schema.names if columns is None else columns:
            if not (column := self._column_for(name)):
                raise KinflowError(self._unknown(name))
            self._shown[name.replace(":", "__").replace(".", "__")] = column
        self.schema = pa.schema((name, self._types[column]) for name, column in self._shown.items())
        self._condition = None if where is None else Condition(where, self._column_for)
        self._tested = self._condition.columns if self._condition else set()
        # Most faults in a condition show on a row of nulls, before any work is done.
        self._matching(pa.table({column: pa.nulls(1, self._types[column]) for column in {view.entity, *self._tested}}))

    def batches(self, lookup: Lookup) -> Iterator[pa.Table]:
        """What only the output needs is read after the condition, for the rows that are left."""
        view, shown = self._view, set(self._shown.values())
        own = _by_view(self._tested if self._condition else shown).get(view.name) or [view.features[0].name]
        for scanned in lookup.scan(view, own):
            rows = scanned.rename_columns([view.entity, *(f"{view.name}:{feature}" for feature in own)])
            if rows := self._matching(self._widened(lookup, rows, self._tested)):
                yield (
                    self._widened(lookup, rows, shown)
                    .select(list(self._shown.values()))
                    .rename_columns(self.schema.names)
                )

    def _matching(self, rows: pa.Table) -> pa.Table:
        if not self._condition:
            return rows
        # A count with nothing behind it is not stored, and `posts = 0` must find it.
        counts = [column for column in self._tested if self._types[column] == COUNT]
        frame = pl.DataFrame(rows).with_columns(pl.col(counts).fill_null(0)).with_row_index(_ROW)
        return rows.take(self._condition.apply(frame, self._unknown)[_ROW].to_arrow())

    def _widened(self, lookup: Lookup, rows: pa.Table, columns: set[str]) -> pa.Table:
        for name, features in _by_view(columns - set(rows.column_names)).items():
            found = lookup.table(self._views[name], rows[self._view.entity].to_pylist(), features)
            for feature in features:
                rows = rows.append_column(f"{name}:{feature}", found[feature])
        return rows

    def _column_for(self, written: str) -> str | None:
        name = written.lower().replace(".", ":")
        for column in (name, f"{self._view.name}:{name}"):
            if column in self._types:
                return column
        others = [column for column in self._types if column.endswith(f":{name}")]
        if len(others) > 1:
            raise KinflowError(f"Several views have a feature {name}. Write {' or '.join(others)}.")
        return others[0] if others else None

    def _unknown(self, name: str) -> str:
        known = dict.fromkeys(column.rpartition(":")[2] for column in self._types)
        return f"No view of {self._view.entity} has a feature {name!r}. {suggestion(name, known)}"


def _by_view(columns: set[str]) -> dict[str, list[str]]:
    features = defaultdict(list)
    for view, colon, feature in (column.partition(":") for column in sorted(columns)):
        if colon:
            features[view].append(feature)
    return features
