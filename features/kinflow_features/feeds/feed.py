"""A feed queues one view's dirty rows on a shard, and reads their current values when the publisher asks."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kinflow_features.feeds.columns import Columns
from kinflow_features.serving.views import USER, Update, View
from kinflow_features.structures.lane import Lane
from kinflow_features.structures.names import Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Ints, Mask, Rows, with_room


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
        self.dirty = Lane()  # changed by events
        self.stale = Lane()  # changed in bulk or from afar; they get the time that is left
        self.unrecorded = RowQueue()  # published since the history's last round began
        self.recording = RowQueue()  # left to do in this round
        # Only these get a row of nulls when they go. Any other might bring back an id or a tag that was purged.
        self._is_in_history: Mask = np.zeros(0, bool)

    @abstractmethod
    def _current(self, rows: Rows, now: int, only_changes: bool) -> Current: ...

    def publish(self, rows: Rows, now: int) -> Update:
        current = self._current(rows, now, only_changes=True)
        self.unrecorded.add(current.present)
        self.unrecorded.add(current.absent)
        return self._update(current)

    def recall(self, most: int, now: int, relinked: RowQueue) -> Recalled:
        """The `relinked` users' rows may have changed already, though only the next pass will queue them."""
        rows = self.recording.take(most)
        differs = self._may_differ(rows) or (self.view.entity == USER and relinked.has_any(rows))
        current = self._current(rows, now, only_changes=False)
        self.note_in_history(current.present)
        gone = current.absent[self._is_in_history[current.absent]]
        self._is_in_history[gone] = False
        update = self._update(current)
        return Recalled(update._replace(removed=self._names.texts.take(gone).to_arrow()), update if differs else None)

    def note_in_history(self, rows: Ints) -> None:
        self._is_in_history = with_room(self._is_in_history, len(self._names))
        self._is_in_history[rows] = True

    def republish(self, rows: Ints) -> None:
        self.stale.add(rows)

    def assume_published(self) -> None:  # noqa: B027
        """The store holds the current rows."""

    def _may_differ(self, rows: Rows) -> bool:
        return self.dirty.has_any(rows) or self.stale.has_any(rows)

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
