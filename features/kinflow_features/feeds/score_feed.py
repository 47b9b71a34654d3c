"""A feed for scores, most of which have hardly moved when their row is dirty."""

from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from kinflow_features.feeds.columns import Columns
from kinflow_features.feeds.feed import Current, Feed
from kinflow_features.structures.names import Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import AHEAD, Array, Floats, Ints, Mask, Rows, kernel, prefetch, slices, with_room

# Scores are compared in cells of this many to the unit. An unchanged cell is not worth a write.
_CELLS = 2000
_ABSENT, _UNKNOWN = 0, -_CELLS
_NEARLY_ALL = 0.9
_ROWS_AT_ONCE = 4096  # so that the steps of scoring find each other's results in the cache


class ScoreFeed(Feed):
    """While events flow, scores within `tolerance` of the store's are held back."""

    def __init__(
        self, names: Names, width: int, tolerance: float, grant_room: Callable[[Rows, Floats], None] | None = None
    ) -> None:
        """`grant_room` is told how much further scores may move before they are due."""
        super().__init__(names)
        self._grant_room = grant_room
        self._flowing_slack = int(tolerance * _CELLS)
        self._slack = 0
        self._served = np.zeros((0, width), np.int16)
        self._is_guessed: Mask = np.zeros(0, bool)  # the store's value is near the one in `_served`, not equal to it
        self._held = RowQueue()

    @abstractmethod
    def scores(self, rows: Rows) -> Floats:
        """Values from 0 to 1, or NaN for null, that settle the whole row. All NaN means no row."""

    @abstractmethod
    def columns(self, scores: Floats) -> Columns: ...

    def set_exact(self, exact: bool) -> None:
        self._slack = 0 if exact else self._flowing_slack
        if exact:
            self.stale.add(self._held.take())

    def republish(self, rows: Ints) -> None:
        super().republish(rows)
        self._reserve()
        self._served[rows] = _UNKNOWN

    def assume_published(self) -> None:
        self._reserve()
        self._served[: len(self._names)] = _UNKNOWN

    def note_touched(self, rows: Rows) -> None:
        """For scores that are cheap to compute: only the few that must be written are queued."""
        if len(rows) > _NEARLY_ALL * len(self._names) > _ROWS_AT_ONCE:  # after a load or a backlog, most have moved
            self.dirty.add(rows)
            return
        for some, _, due, _ in self._examine(rows, self._slack, serve=False):
            self.dirty.add(some[due])

    def guess_served(self) -> None:
        """The store holds settled scores of this state, so small changes can be held back from the start."""
        for some, *_ in self._examine(np.arange(len(self._names), dtype=np.int32), -1, serve=True):
            self._is_guessed[some] = True

    def _may_differ(self, rows: Rows) -> bool:
        return self._slack > 0 or super()._may_differ(rows)

    def _current(self, rows: Rows, now: int, only_changes: bool) -> Current:
        present, absent = [rows[:0]], [rows[:0]]
        kept: list[Floats] = [np.zeros((0, self._served.shape[1]))]
        for some, scores, due, has_row in self._examine(rows, self._slack if only_changes else -1, serve=True):
            written = np.flatnonzero(due & has_row)
            present.append(some[written])
            kept.append(scores.take(written, axis=0))
            absent.append(some[due & ~has_row])
        return Current(np.concatenate(present), self.columns(np.concatenate(kept)), np.concatenate(absent))

    def _examine(self, rows: Rows, slack: int, serve: bool) -> Iterator[tuple[Rows, Floats, Mask, Mask]]:
        """A few rows at a time, with their scores, and which are due and present. Those that moved less are held."""
        self._reserve()
        for some in (rows[part] for part in slices(len(rows), _ROWS_AT_ONCE)):
            scores = self.scores(some)
            moves, has_row = _compare(self._served, self._is_guessed, some, scores, slack, serve)
            due = moves > slack
            moves *= ~due  # they will be written as they then are
            self._held.add(some[moves > 0])
            if self._grant_room:
                self._grant_room(some, (self._flowing_slack - moves) / _CELLS)
            yield some, scores, due, has_row

    def _reserve(self) -> None:
        rows = len(self._names)
        self._served, self._is_guessed = with_room(self._served, rows), with_room(self._is_guessed, rows)


@kernel
def _compare(served: Array, is_guessed: Mask, rows: Rows, scores: Array, slack: int, serve: bool) -> tuple[Array, Mask]:
    """How far each row has moved, and whether it is present. With `serve`, those past the slack count as served."""
    moves, present = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.bool_)
    cells = np.empty(scores.shape[1], np.int16)
    for i, row in enumerate(rows):
        soon = rows[min(i + 2 * AHEAD, len(rows) - 1)]
        prefetch(served, soon)
        prefetch(is_guessed, soon)
        moved, highest = int(is_guessed[row]), _ABSENT
        for j in range(len(cells)):
            # The offset keeps null further from any value than the slack.
            scaled = scores[i, j] * _CELLS + (_CELLS + 0.5)
            cell = np.int32(scaled if scaled > _ABSENT else _ABSENT)  # NaN fails the test
            cells[j], moved, highest = cell, max(moved, abs(cell - served[row, j])), max(highest, int(cell))
        moves[i], present[i] = moved, highest != _ABSENT
        if moved > slack and serve:
            is_guessed[row] = False
            for j in range(len(cells)):
                served[row, j] = cells[j]
    return moves, present
