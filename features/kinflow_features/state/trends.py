"""A count, or a sum, that halves as time passes."""

import numpy as np

from kinflow_streams.arrays import Array, Floats, Ints, with_room
from kinflow_streams.clock import UNDATED

_NEGLIGIBLE = 1e-6


class DecayedCounts:
    """Each use weighs by its own time, so the order of arrival does not matter. Undated uses weigh nothing."""

    def __init__(self, half_life: float) -> None:
        self._half_life = half_life
        self._weights = np.zeros(0)
        self._as_of = np.zeros(0, np.int64)  # the row's latest use: no weight then exceeds 1

    def reserve(self, rows: int) -> None:
        self._weights, self._as_of = with_room(self._weights, rows), with_room(self._as_of, rows)

    def update(self, rows: Ints, ts: Array, amounts: Array) -> None:
        dated = ts != UNDATED
        rows, ts, amounts = rows[dated], ts[dated], amounts[dated]
        weights, was = self._weights[rows], self._as_of[rows]
        np.maximum.at(self._as_of, rows, ts)
        self._weights[rows] = weights * self._decay(self._as_of[rows] - was)
        np.add.at(self._weights, rows, amounts * self._decay(self._as_of[rows] - ts))

    def clear(self, rows: Ints) -> None:
        """Every use was taken back, so what is left is rounding."""
        self._weights[rows] = self._as_of[rows] = 0

    def get(self, rows: Ints, now: int) -> Floats:
        counts = self._weights[rows] * self._decay(now - self._as_of[rows])
        return np.where(np.abs(counts) > _NEGLIGIBLE, counts, 0.0)

    def _decay(self, elapsed: Array) -> Floats:
        return np.exp2(-elapsed / self._half_life)
