"""Spares most far-off users a new score: what their neighbours pass on cannot have moved it enough to publish."""

import numpy as np

from kinflow_features.scores.sum_kernels import ONE
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import AHEAD, Array, Floats, Rows, kernel, prefetch, with_room

_MOST = 2**30


class Headroom:
    """For a score that is a mean of shares. Among n neighbours, a change of x moves it by at most x / n."""

    def __init__(self) -> None:
        self._left = np.zeros(0, np.int32)  # how much more each user's last sums may change, or -1
        self.spared = RowQueue()

    def grant(self, users: int, sums: Array, rows: Rows, room: Floats, classes: tuple[int, ...]) -> None:
        """These users' scores may move by `room` from what their sums give now."""
        self._left = with_room(self._left, users)
        _grant(self._left, sums, rows, room, np.array(classes))

    def spend(self, users: int, rows: Rows, senders: Rows, amounts: Array) -> Rows:
        """Each row's last sums have got its sender's amounts. Returns those that have no room left."""
        if not len(self._left):
            return rows
        self._left = with_room(self._left, users)
        self.spared.add(rows)
        return _spend(self._left, rows, senders, amounts)


@kernel
def _grant(left: Array, sums: Array, rows: Rows, room: Array, classes: Array) -> None:
    last = sums.shape[1] - 1
    for i, row in enumerate(rows):
        fewest, end = _MOST * ONE, 0
        for count in classes:
            start, end, neighbours = end, end + count, 0
            for j in range(start, end):
                neighbours += sums[row, last, j]
            fewest = min(fewest, neighbours if neighbours > ONE // 2 else fewest)
        left[row] = max(min(room[i] * fewest, _MOST - 1), -1)


@kernel
def _spend(left: Array, rows: Rows, senders: Rows, amounts: Array) -> Rows:
    costs = np.empty(len(amounts), np.int32)
    for sender in range(len(amounts)):
        largest = total = 0
        for j in range(amounts.shape[1]):
            largest, total = max(largest, abs(amounts[sender, j])), total + abs(amounts[sender, j])
        costs[sender] = largest if total < 0.9 * ONE else _MOST  # shares add up to 1, so n itself may have changed
    spent, count = np.empty(len(rows), np.int32), 0
    for i, row in enumerate(rows):
        prefetch(left, rows[min(i + 4 * AHEAD, len(rows) - 1)])
        left[row] = max(left[row] - costs[senders[i]], -1)
        spent[count] = row
        count += left[row] < 0
    return spent[:count]
