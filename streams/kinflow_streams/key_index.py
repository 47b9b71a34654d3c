"""Dense row numbers for 64-bit keys."""

import numpy as np

from kinflow_streams.arrays import AHEAD, Array, Keys, Mask, Rows, inlined, kernel, prefetch, with_room, zeros
from kinflow_streams.errors import KinflowError

_MOST_ROWS = 2**31 - 1


class KeyIndex:
    """An open-addressing hash table. Rows are numbered in order of first sight and are never given up.

    Keys must be hashes already: their low bits choose the slot.
    """

    def __init__(self) -> None:
        self._size = 0
        self._keys = np.zeros(0, np.int64)
        self._slots = np.zeros(16, np.int32)  # a row plus one; 0 is free

    @classmethod
    def of(cls, keys: Keys) -> "KeyIndex":
        """The keys must be distinct. They are shared, not copied."""
        index = cls()
        index._size, index._keys, index._slots = len(keys), keys, _rebuilt(keys, 16 << (len(keys) // 8).bit_length())
        return index

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> Keys:
        """The key of each row."""
        return self._keys[: self._size]

    def add(self, keys: Keys) -> Rows:
        """The row of each key; a new key gets the next row."""
        if self._size + len(keys) > _MOST_ROWS:
            raise KinflowError(f"One process can hold {_MOST_ROWS:,} events of a kind. For a pipeline, raise `shards`.")
        self._keys = with_room(self._keys, self._size + len(keys))
        rows = np.empty(len(keys), np.int32)
        done = 0
        while True:
            done, self._size = _insert(self._slots, self._keys, self._size, keys, rows, done)
            if done == len(keys):
                return rows
            self._slots = _rebuilt(self.keys, 2 * len(self._slots))

    def find(self, keys: Keys) -> Rows:
        """The row of each key, or -1."""
        return _find(self._slots, self._keys, keys)

    def has(self, keys: Keys) -> Mask:
        return self.find(keys) >= 0 if self._size else np.zeros(len(keys), bool)


@inlined
def _look_ahead(slots: Array, stored: Keys, keys: Keys, i: int) -> None:
    if i + 2 * AHEAD < len(keys):
        prefetch(slots, keys[i + 2 * AHEAD] & (len(slots) - 1))
        prefetch(stored, slots[keys[i + AHEAD] & (len(slots) - 1)] - 1)


@kernel
def _insert(slots: Array, stored: Keys, size: int, keys: Keys, rows: Rows, start: int) -> tuple[int, int]:
    """Stops early, at the index it returns, once the table is half full."""
    mask = len(slots) - 1
    for i in range(start, len(keys)):
        _look_ahead(slots, stored, keys, i)
        slot = keys[i] & mask
        while slots[slot] and stored[slots[slot] - 1] != keys[i]:
            slot = (slot + 1) & mask
        if not slots[slot]:
            if 2 * size >= len(slots):
                return i, size
            stored[size] = keys[i]
            size += 1
            slots[slot] = size
        rows[i] = slots[slot] - 1
    return len(keys), size


@kernel
def _find(slots: Array, stored: Keys, keys: Keys) -> Rows:
    mask = len(slots) - 1
    rows = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        _look_ahead(slots, stored, keys, i)
        slot = keys[i] & mask
        while slots[slot] and stored[slots[slot] - 1] != keys[i]:
            slot = (slot + 1) & mask
        rows[i] = slots[slot] - 1
    return rows


def _rebuilt(keys: Keys, capacity: int) -> Rows:
    return _fill(zeros((capacity,), np.int32), keys)


@kernel
def _fill(slots: Rows, keys: Keys) -> Rows:
    mask = len(slots) - 1
    for row in range(len(keys)):
        prefetch(slots, keys[min(row + AHEAD, len(keys) - 1)] & mask)
        slot = keys[row] & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = row + 1
    return slots
