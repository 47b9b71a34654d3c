"""Each user's total for one of the counters that the settings add."""

import numpy as np

from kinflow_features.own import Counter
from kinflow_features.state.trends import DecayedCounts
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Array, Ints, Mask, with_room
from kinflow_streams.clock import UNDATED

_REFRESHES_PER_HALF_LIFE = 24


class Totals:
    def __init__(self, counter: Counter) -> None:
        self.counter, self.changed = counter, RowQueue()
        self._decayed = DecayedCounts(counter.half_life) if counter.half_life else None
        self._sums = np.zeros(0, np.int64)  # of the amounts; if they decay, the number of events behind them

    def reserve(self, users: int) -> None:
        self._sums = with_room(self._sums, users)
        if self._decayed:
            self._decayed.reserve(users)

    def add(self, rows: Ints, amounts: Ints, ts: Array, sign: int) -> None:
        """The amounts are signed already."""
        counts = np.flatnonzero((amounts != 0) & (ts != UNDATED) if self._decayed else amounts)
        rows, amounts = rows[counts], amounts[counts]
        np.add.at(self._sums, rows, sign if self._decayed else amounts)
        if self._decayed:
            self._decayed.update(rows, ts[counts], amounts / self.counter.units)
            self._decayed.clear(rows[self._sums[rows] == 0])
        self.changed.add(rows)

    def has_any(self, rows: Ints) -> Mask:
        return np.asarray(self._sums[rows] != 0)

    def get(self, rows: Ints, now: int) -> Array:
        if self._decayed:
            return self._decayed.get(rows, now)
        return self._sums[rows] if self.counter.units == 1 else self._sums[rows] / self.counter.units

    def faded(self, before: int, now: int) -> Ints:
        """The users whose served value is due to be brought up to date, as the clock moves on."""
        period = int((self.counter.half_life or 0) / _REFRESHES_PER_HALF_LIFE)
        if not period or before // period == now // period:
            return np.zeros(0, np.int64)
        rows = np.flatnonzero(self._sums)
        return np.asarray(rows[self.get(rows, before - period) != 0])
