"""Row numbers for ids, and the ids' text."""

import logging
from typing import NamedTuple

import numpy as np

from kinflow_streams.arrays import AHEAD, Array, Ints, Keys, Rows, kernel, prefetch, with_room
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.texts import Texts

log = logging.getLogger(__name__)


class Named(NamedTuple):
    keys: Keys
    texts: Texts

    def take(self, rows: Ints) -> "Named":
        return Named(self.keys[rows], self.texts.take(rows))


class Names:
    def __init__(self) -> None:
        self._index = KeyIndex()
        self.texts = Texts(np.zeros(1, np.int64), np.zeros(0, np.uint8))  # both have spare room at the end

    def __len__(self) -> int:
        return len(self._index)

    @property
    def keys(self) -> Keys:
        return self._index.keys

    def add(self, named: Named) -> Rows:
        known = len(self)
        rows = self._index.add(named.keys)
        offsets = with_room(self.texts.offsets, len(self) + 1)
        self.texts = Texts(offsets, with_room(self.texts.data, offsets[known] + len(named.texts.data)))
        clash = _store(*self.texts, known, rows, *named.texts)
        if clash >= 0:
            ids = [self.take(rows[[clash]]).texts, named.texts.take(np.array([clash]))]
            log.error("The ids %r and %r have the same key and count as one.", *(bytes(id.data).decode() for id in ids))
        return rows

    def find(self, keys: Keys) -> Rows:
        """The row of each key, or -1."""
        return self._index.find(keys)

    def take(self, rows: Ints) -> Named:
        return Named(self.keys[rows], self.texts.take(rows))


@kernel
def _store(offsets: Array, data: Array, known: int, rows: Rows, new_offsets: Array, new_data: Array) -> int:
    """Appends the texts of new rows. Returns the index of a text that differs from its row's, or -1."""
    clash = -1
    for i, row in enumerate(rows):
        if i + 2 * AHEAD < len(rows):
            prefetch(offsets, rows[i + 2 * AHEAD])
            prefetch(data, offsets[rows[i + AHEAD]])
        start, length = new_offsets[i], new_offsets[i + 1] - new_offsets[i]
        if row == known:
            known += 1
            offsets[known] = offsets[row] + length
            for j in range(length):
                data[offsets[row] + j] = new_data[start + j]
        elif offsets[row + 1] - offsets[row] != length:
            clash = i
        else:
            for j in range(length):
                if data[offsets[row] + j] != new_data[start + j]:
                    clash = i
    return clash
