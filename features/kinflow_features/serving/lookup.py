"""Reads features from Feast's online store. It touches no shard and starts no Ray, so it outlives the pipeline."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from typing import Any, TypeVar

import pyarrow as pa

from kinflow_features.serving.references import select, types_of
from kinflow_features.serving.views import TEXT, View
from kinflow_features.stores import decoding
from kinflow_features.stores.reader import Reader, Selection, Stored

Column = TypeVar("Column")
Decode = Callable[[decoding.Messages, pa.DataType], Column]

_IDS_AT_ONCE = 2000
_ROWS_IN_BATCH = 10_000


class Lookup:
    """Gives what Feast's SDK gives, from the same bytes. Where no features are named, it gives all of the view's."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def columns(self, view: View, ids: Sequence[str], features: Sequence[str] = ()) -> dict[str, list[Any]]:
        """For each feature, a value or None for each id."""
        selection = select(view, features)
        return dict(zip(selection.features, self._decoded(selection, ids, decoding.values), strict=True))

    def table(self, view: View, ids: Sequence[str], features: Sequence[str] = ()) -> pa.Table:
        """The id and the features, with a row for each id. What is not stored is null."""
        selection = select(view, features)
        return _table(selection, ids, self._decoded(selection, ids, decoding.array))

    def scan(self, view: View, features: Sequence[str] = ()) -> Iterator[pa.Table]:
        """Every stored row once, in batches. A row that comes or goes meanwhile may be left out."""
        selection = select(view, features)
        for ids in self.reader.distinct_ids(view, _ROWS_IN_BATCH):
            yield from filter(len, self._rows([selection], ids))

    def rows(self, views: Sequence[View], ids: Sequence[str]) -> Iterator[tuple[View, pa.Table]]:
        """What these views of one entity hold for these ids, in batches. Redis gives all of an id's views at once."""
        for some in (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE)):
            probed = self.stored([select(view, [view.features[0].name]) for view in views], some, stamped=True)
            if filled := [view for view, stored in zip(views, probed, strict=True) if any(stored.stamps)]:
                yield from zip(filled, self._rows([select(view, ()) for view in filled], some), strict=True)

    def stored(self, selections: Sequence[Selection], ids: Sequence[str], stamped: bool = False) -> list[Stored]:
        """Undecoded, for views of one entity."""
        if not ids:
            return [Stored([()] * len(features), ()) for _, features in selections]
        starts = range(0, len(ids), _IDS_AT_ONCE)
        pieces = [self.reader.read(selections, ids[start : start + _IDS_AT_ONCE], stamped) for start in starts]
        return pieces[0] if len(pieces) == 1 else [_joined(some) for some in zip(*pieces, strict=True)]

    def _rows(self, selections: Sequence[Selection], ids: Sequence[str]) -> Iterator[pa.Table]:
        for selection, stored in zip(selections, self.stored(selections, ids, stamped=True), strict=True):
            has_row = [stamp is not None for stamp in stored.stamps]
            columns = [list(compress(column, has_row)) for column in stored.values]
            arrays = list(map(decoding.array, columns, types_of(selection)))
            yield _table(selection, list(compress(ids, has_row)), arrays)

    def _decoded(self, selection: Selection, ids: Sequence[str], decode: Decode[Column]) -> list[Column]:
        return list(map(decode, self.stored([selection], ids)[0].values, types_of(selection)))


def _joined(pieces: Sequence[Stored]) -> Stored:
    columns = zip(*(piece.values for piece in pieces), strict=True)
    return Stored([list(chain(*column)) for column in columns], list(chain(*(piece.stamps for piece in pieces))))


def _table(selection: Selection, ids: Sequence[str], columns: list[pa.Array]) -> pa.Table:
    return pa.Table.from_arrays([pa.array(ids, TEXT), *columns], [selection.view.entity, *selection.features])
