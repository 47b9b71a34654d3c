"""A set of row numbers that remembers who came first."""

from collections import deque

import numpy as np

from kinflow_streams.arrays import AHEAD, Ints, Mask, Rows, any_set, kernel, prefetch, with_room


class RowQueue:
    def __init__(self) -> None:
        self._is_queued: Mask = np.zeros(0, bool)
        self._runs: deque[Rows] = deque()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, rows: Ints) -> None:
        """A row that is already waiting keeps its place."""
        if not len(rows):
            return
        self._is_queued = with_room(self._is_queued, int(rows.max()) + 1)
        new = _claim(self._is_queued, rows.astype(np.int32, copy=False))
        if len(new):
            self._runs.append(new)
            self._size += len(new)

    def has_any(self, rows: Ints) -> bool:
        return any_set(self._is_queued, rows)

    def take(self, most: int | None = None) -> Rows:
        """Remove the rows that have waited longest; by default, all."""
        wanted = self._size if most is None else min(most, self._size)
        self._size -= wanted
        taken = [np.zeros(0, np.int32)]
        while wanted:
            run = self._runs.popleft()
            if len(run) > wanted:
                self._runs.appendleft(run[wanted:])
            taken.append(run[:wanted])
            wanted -= len(taken[-1])
        rows = np.concatenate(taken)
        self._is_queued[rows] = False
        return rows


@kernel
def _claim(is_queued: Mask, rows: Rows) -> Rows:
    new = np.empty(len(rows), np.int32)
    count = 0
    for i, row in enumerate(rows):  # with no branch, since it could not be predicted
        prefetch(is_queued, rows[min(i + 4 * AHEAD, len(rows) - 1)])
        new[count] = row
        count += not is_queued[row]
        is_queued[row] = True
    return new[:count].copy()
