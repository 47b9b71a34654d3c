"""A feed queues one view's dirty rows on a shard, and reads their current values when the publisher asks."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kinflow_features.serving.columns import Columns
from kinflow_features.serving.views import Update, View
from kinflow_features.structures.names import Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Array, Floats, Ints, Mask, Rows, kernel, with_room

# Scores are compared in cells of this many to the unit. An unchanged cell is not worth a write.
_CELLS = 2000
_ABSENT, _UNKNOWN = 0, -_CELLS


class Current(NamedTuple):
    present: Rows
    columns: Columns  # of the present rows
    absent: Rows


class Recalled(NamedTuple):
    """Rows for the history. They are those that the online store holds, once it has been given any that differ."""

    for_history: Update
    for_store: Update | None = None  # with every absent row, since none of them is due any more


class Feed(ABC):
    """A row with nothing behind it is removed, so the store's content depends on the state and not on its history."""

    view: View

    def __init__(self, names: Names) -> None:
        self._names = names
        self.dirty = RowQueue()
        self.unrecorded = RowQueue()  # published since the history's last round began
        self.recording = RowQueue()  # left to do in this round
        # Only these get a row of nulls when they go. Any other might bring back an id or a tag that was purged.
        self._is_in_history: Mask = np.zeros(0, bool)

    @abstractmethod
    def _current(self, rows: Rows, now: int, only_changes: bool) -> Current: ...

    def drain(self, most: int, now: int) -> Update:
        """The rows that have waited longest."""
        return self.publish(np.sort(self.dirty.take(most)), now)

    def publish(self, rows: Rows, now: int) -> Update:
        current = self._current(rows, now, only_changes=True)
        self.unrecorded.add(current.present)
        self.unrecorded.add(current.absent)
        return self._update(current)

    def recall(self, most: int, now: int) -> Recalled:
        rows = self.recording.take(most)
        differs, current = self._may_differ(rows), self._current(rows, now, only_changes=False)
        self.note_in_history(current.present)
        gone = current.absent[self._is_in_history[current.absent]]
        self._is_in_history[gone] = False
        update = self._update(current)
        return Recalled(update._replace(removed=self._names.texts.take(gone).to_arrow()), update if differs else None)

    def note_in_history(self, rows: Ints) -> None:
        self._is_in_history = with_room(self._is_in_history, len(self._names))
        self._is_in_history[rows] = True

    def republish(self, rows: Ints) -> None:
        self.dirty.add(rows)

    def assume_published(self) -> None:
        self.dirty.take()

    def _may_differ(self, rows: Rows) -> bool:
        return self.dirty.has_any(rows)

    def _update(self, current: Current) -> Update:
        texts = self._names.texts
        arrays = [texts.take(current.present).to_arrow(), *(current.columns[f.name] for f in self.view.features)]
        rows = pa.RecordBatch.from_arrays(arrays, schema=self.view.schema)
        return Update(self.view.name, rows, texts.take(current.absent).to_arrow())


class ExactFeed(Feed):
    """Every dirty row is written."""

    @abstractmethod
    def is_present(self, rows: Rows) -> Mask: ...

    @abstractmethod
    def columns(self, rows: Rows, now: int) -> Columns: ...

    def _current(self, rows: Rows, now: int, only_changes: bool) -> Current:
        present = self.is_present(rows)
        return Current(rows[present], self.columns(rows[present], now), rows[~present])


class ScoreFeed(Feed):
    """Most dirty scores have hardly moved. While events flow, those within `tolerance` of the store's are held back."""

    def __init__(self, names: Names, width: int, tolerance: float) -> None:
        super().__init__(names)
        self._flowing_slack = int(tolerance * _CELLS)
        self._slack = 0
        self._served = np.zeros((0, width), np.int16)
        self._held = RowQueue()

    @abstractmethod
    def scores(self, rows: Rows) -> Floats:
        """Values from 0 to 1, or NaN for null, that settle the whole row. All NaN means no row."""

    @abstractmethod
    def columns(self, scores: Floats) -> Columns: ...

    def set_exact(self, exact: bool) -> None:
        self._slack = 0 if exact else self._flowing_slack
        if exact:
            self.dirty.add(self._held.take())

    def republish(self, rows: Ints) -> None:
        super().republish(rows)
        self._served = with_room(self._served, len(self._names))
        self._served[rows] = _UNKNOWN

    def assume_published(self) -> None:
        self.republish(np.arange(len(self._names)))
        super().assume_published()

    def _may_differ(self, rows: Rows) -> bool:
        return super()._may_differ(rows) or self._held.has_any(rows)

    def _current(self, rows: Rows, now: int, only_changes: bool) -> Current:
        self._served = with_room(self._served, len(self._names))
        scores = self.scores(rows)
        due, held, present = _compare(self._served, rows, scores, self._slack if only_changes else -1)
        self._held.add(rows[held])
        return Current(rows[due & present], self.columns(scores[due & present]), rows[due & ~present])


@kernel
def _compare(served: Array, rows: Rows, scores: Array, slack: int) -> tuple[Mask, Mask, Mask]:
    """Which rows are due, held back, and present. Those that are due count as served from here."""
    due, held, present = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
    cells = np.empty(scores.shape[1], np.int16)
    for i, row in enumerate(rows):
        moved = 0
        for j in range(len(cells)):
            # The offset keeps null further from any value than the slack.
            cells[j] = _ABSENT if np.isnan(scores[i, j]) else np.rint(scores[i, j] * _CELLS) + _CELLS
            moved = max(moved, abs(cells[j] - served[row, j]))
            present[i] |= cells[j] != _ABSENT
        due[i], held[i] = moved > slack, 0 < moved <= slack
        for j in range(len(cells) * due[i]):
            served[row, j] = cells[j]
    return due, held, present
