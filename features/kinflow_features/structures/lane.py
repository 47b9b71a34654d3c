"""One view's share of a queue that several views have in common."""

import numpy as np

from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Ints, Mask, Rows, any_set, with_room


class Lane:
    """A row waits once for all views, so that they are written together, which takes Redis less than half the time."""

    queue: RowQueue  # given by whoever takes rows from it

    def __init__(self) -> None:
        self._is_marked: Mask = np.zeros(0, bool)

    def add(self, rows: Ints) -> None:
        if len(rows):
            self.mark(rows)
            self.queue.add(rows)

    def mark(self, rows: Ints) -> None:
        self._reserve(rows)
        self._is_marked[rows] = True

    def has_any(self, rows: Ints) -> bool:
        return any_set(self._is_marked, rows)

    def claim(self, rows: Rows) -> Rows:
        """Of rows that have left the queue, those that were waiting for this view."""
        self._reserve(rows)
        mine: Rows = rows[self._is_marked.take(rows)]
        self._is_marked[mine] = False
        return mine

    def _reserve(self, rows: Ints) -> None:
        self._is_marked = with_room(self._is_marked, int(rows.max(initial=0)) + 1)
