"""Neighbour sums from scratch, by sparse products, for a graph that no longer changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kinflow_features.scores.signal import Direction, Signal, UserFacts
from kinflow_streams.arrays import Floats, Ints, Keys

_ROWS_AT_ONCE = 65_536


class _Facts(NamedTuple):
    keys: Keys
    labels: Ints
    degrees: Ints


@dataclass(frozen=True)
class FixedGraph:
    keys: Keys
    follows: sparse.csr_array  # 1 where the row's user follows the column's

    @cached_property
    def links(self) -> sparse.csr_array:
        return self.follows.maximum(self.follows.T).tocsr()

    @cached_property
    def degrees(self) -> Ints:
        followers = np.bincount(self.follows.indices, minlength=len(self.keys))
        return np.column_stack([followers, np.diff(self.follows.indptr), np.diff(self.links.indptr)])

    def matrix(self, direction: Direction) -> sparse.sparray:
        """Its product with everyone's values gives everyone's sums."""
        if direction == Direction.NEIGHBOURS:
            return self.links
        return self.follows if direction == Direction.FOLLOWEES else self.follows.T

    def facts(self, labels: Ints, rows: Ints | slice) -> UserFacts:
        return _Facts(self.keys[rows], labels[rows], self.degrees[rows])

    def sums(self, signal: Signal, labels: Ints, rows: Ints) -> Floats:
        """`sums[user, step, value]` for these users, as the shards would hold them."""
        matrix = self.matrix(signal.direction)
        earlier = np.zeros((len(self.keys), signal.steps - 1, signal.width), np.float32)
        for step in range(signal.steps - 1):
            earlier[:, step] = matrix @ self._values(signal, labels, earlier[:, :step])
        last = matrix[rows] @ self._values(signal, labels, earlier)
        return np.concatenate([earlier[rows], last[:, None]], axis=1, dtype=np.float64)

    def _values(self, signal: Signal, labels: Ints, sums: Floats) -> Floats:
        values = np.zeros((len(self.keys), signal.width), np.float32)
        for start in range(0, len(self.keys), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            values[rows] = signal.values(self.facts(labels, rows), sums[rows].astype(np.float64))
        return values
