"""Updates as Redis commands: one for each id, however many views change. One costs Redis as much as ten fields."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinflow_features.serving import encoding
from kinflow_features.serving.encoding import join
from kinflow_features.serving.naming import Naming
from kinflow_features.serving.redis_reader import hash_field
from kinflow_features.serving.views import Update
from kinflow_streams.arrays import Array, slices

Keyed = tuple[pa.Array, pa.Array]  # keys, and a command for each
_IDS_AT_ONCE = 8000


class _Change(NamedTuple):
    ids: pa.Array
    fields: list[bytes]  # the features', then the time's
    columns: list[pa.Array]  # none for a removal


class HashCommands:
    """Iterating encodes them a batch at a time, so the server can work on one while the next is made."""

    def __init__(self, updates: Sequence[Update], naming: Naming, project: bytes, now: int) -> None:
        self._naming, self._project, self._stamp = naming, project, encoding.timestamp(now)
        groups: dict[tuple[bytes, str], list[_Change]] = {}
        for update in updates:
            name, (ids, *columns) = naming.view(view := update.shape), update.rows.columns
            fields = [*(hash_field(name, feature.name) for feature in view.features), f"_ts:{name}".encode()]
            for verb, change in {
                b"HDEL": _Change(update.removed, fields, []),
                b"HSET": _Change(ids, fields, columns),
            }.items():
                if len(change.ids):
                    groups.setdefault((verb, view.entity), []).append(change)
        self._groups = [
            (verb, entity, changes, pc.dictionary_encode(pa.concat_arrays([change.ids for change in changes])))
            for (verb, entity), changes in groups.items()
        ]

    def __len__(self) -> int:
        return sum(len(ids.dictionary) for *_, ids in self._groups)

    def __iter__(self) -> Iterator[Keyed]:
        for verb, entity, changes, ids in self._groups:
            rows = np.full((len(changes), len(ids.dictionary)), -1)  # each id's in each change
            places = np.split(ids.indices.to_numpy(), np.cumsum([len(change.ids) for change in changes])[:-1])
            for n, some in enumerate(places):
                rows[n, some] = np.arange(len(some))
            for some_ids in slices(len(ids.dictionary), _IDS_AT_ONCE):
                keys = join(encoding.entity_keys(self._naming.key(entity), ids.dictionary[some_ids]), self._project)
                counts, parts = np.full(len(keys), 2), []
                for change, taken in zip(changes, rows[:, some_ids], strict=True):
                    if (is_in := taken >= 0).any():
                        counts += is_in * len(change.fields) * (2 if change.columns else 1)
                        parts.append(self._arguments(change, taken[is_in]).take(np.cumsum(is_in) * is_in))
                yield keys, join(b"*", pa.array(counts).cast(pa.large_string()), b"\r\n", *_words(verb, keys), *parts)

    def _arguments(self, change: _Change, rows: Array) -> pa.Array:
        """Nothing, for the ids that the change leaves out; and then those of each of these rows."""
        if change.columns:
            values = [*(encoding.values(column.take(rows)) for column in change.columns), self._stamp]
            arguments = join(*_words(*(word for pair in zip(change.fields, values, strict=True) for word in pair)))
        else:
            arguments = pa.repeat(pa.scalar(_words(*change.fields)[0], pa.large_binary()), len(rows))
        return pa.concat_arrays([pa.array([b""], arguments.type), arguments])


def commands(*words: bytes | pa.Array) -> pa.Array:
    """One for each row."""
    return join(b"*%d\r\n" % len(words), *_words(*words))


def _words(*words: bytes | pa.Array) -> list[bytes | pa.Array]:
    """In Redis's wire format, as pieces to join."""
    pieces: list[bytes | pa.Array] = []
    constant = b""
    for word in words:
        if isinstance(word, bytes):
            constant += b"$%d\r\n%b\r\n" % (len(word), word)
        else:
            pieces += [constant + b"$", pc.binary_length(word).cast(pa.large_string()), b"\r\n", word]
            constant = b"\r\n"
    return [*pieces, constant]
