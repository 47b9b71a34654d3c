"""Updates as Redis commands: one for each id, however many views change. One costs Redis as much as ten fields."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinflow_features.serving.views import Update
from kinflow_features.stores import encoding
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.redis_packing import Word, pack_commands
from kinflow_features.stores.redis_reader import hash_field

Keyed = tuple[pa.Array, pa.Array]  # keys, and a command for each


class _Change(NamedTuple):
    ids: pa.Array
    fields: list[bytes]  # the features', then the time's
    columns: list[pa.Array]  # none for a removal


class HashCommands:
    """Iterating encodes them an entity at a time, so the server can work on users while tags are encoded."""

    def __init__(self, updates: Sequence[Update], naming: Naming, project: bytes, now: int) -> None:
        self._naming, self._project, self._stamp = naming, project, encoding.timestamp(now)
        groups: dict[tuple[bytes, str], list[_Change]] = {}
        for update in updates:
            name, (ids, *columns) = naming.view(view := update.shape), update.rows.columns
            fields = [*(hash_field(name, feature.name) for feature in view.features), f"_ts:{name}".encode()]
            if len(update.removed):
                groups.setdefault((b"HDEL", view.entity), []).append(_Change(update.removed, fields, []))
            if len(ids):
                groups.setdefault((b"HSET", view.entity), []).append(_Change(ids, fields, columns))
        self._groups = [
            (verb, entity, changes, pc.dictionary_encode(pa.concat_arrays([change.ids for change in changes])))
            for (verb, entity), changes in groups.items()
        ]

    def __len__(self) -> int:
        return sum(len(ids.dictionary) for *_, ids in self._groups)

    def __iter__(self) -> Iterator[Keyed]:
        for verb, entity, changes, ids in self._groups:
            keys = encoding.join(encoding.entity_keys(self._naming.key(entity), ids.dictionary), self._project)
            places = np.split(ids.indices.to_numpy(), np.cumsum([len(change.ids) for change in changes])[:-1])
            yield keys, pack_commands([verb, keys], list(zip(places, map(self._words, changes), strict=True)))

    def _words(self, change: _Change) -> Sequence[Word]:
        if not change.columns:
            return change.fields
        values = [*map(encoding.values, change.columns), self._stamp]
        return [word for pair in zip(change.fields, values, strict=True) for word in pair]
