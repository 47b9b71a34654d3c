"""Rows of numbers, found by key."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Floats, Ints, Keys, Mask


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
        return self._find(keys)[1]

    def get(self, keys: Keys) -> Floats:
        """Zeros for an unknown key."""
        rows, found = self._find(keys)
        values = np.zeros((len(keys), self.values.shape[1]), np.float32)
        values[found] = self.values[rows[found]]
        return values

    def _find(self, keys: Keys) -> tuple[Ints, Mask]:
        if not len(self.keys):
            return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
        order = np.argsort(keys)  # a search in order stays in the cache
        rows = np.empty(len(keys), np.int64)
        rows[order] = np.minimum(np.searchsorted(self.keys, keys[order]), len(self.keys) - 1)
        return rows, self.keys[rows] == keys
