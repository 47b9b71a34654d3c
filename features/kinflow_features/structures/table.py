"""Rows of numbers, found by key."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import AHEAD, Floats, Keys, Mask, Rows, kernel, prefetch
from kinflow_streams.key_index import KeyIndex


@dataclass(frozen=True, eq=False)
class Table:
    keys: Keys  # ascending
    values: Floats

    @classmethod
    def of(cls, keys: Keys, values: Floats) -> "Table":
        order = np.argsort(keys)
        return cls(keys[order], values[order].astype(np.float32))

    @classmethod
    def empty(cls, width: int = 0) -> "Table":
        return cls(np.zeros(0, np.int64), np.zeros((0, width), np.float32))

    @classmethod
    def load(cls, path: Path) -> "Table":
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file({"keys": self.keys, "values": np.ascontiguousarray(self.values)}, path)

    def has(self, keys: Keys) -> Mask:
        return self._index.has(keys)

    def get(self, keys: Keys) -> Floats:
        """Zeros for an unknown key."""
        return _rows_or_zeros(self.values, self._index.find(keys))

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex.of(self.keys)


class MappedTable(Table):
    """Its values stay in their file, since they are read only to be published. It travels to a shard as a path."""

    def __init__(self, path: Path) -> None:
        self._path, stored = path, np.asarray(np.memmap(path, np.uint8, "r"))
        start = 8 + int(stored[:8].view("<u8")[0])  # safetensors: the header's length, the header, the arrays
        header = json.loads(stored[8:start].tobytes())
        keys, values = (stored[start:][slice(*header[name]["data_offsets"])] for name in ("keys", "values"))
        super().__init__(keys.view("<i8"), values.view("<f4").reshape(header["values"]["shape"]))

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return MappedTable, (self._path,)


@kernel
def _rows_or_zeros(values: Floats, rows: Rows) -> Floats:
    taken = np.zeros((len(rows), values.shape[1]), np.float32)
    for i, row in enumerate(rows):
        prefetch(values, rows[min(i + AHEAD, len(rows) - 1)])
        for j in range(values.shape[1] * (row >= 0)):
            taken[i, j] = values[row, j]
    return taken
