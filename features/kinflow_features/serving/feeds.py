"""A feed queues one view's dirty rows on a shard, and reads their current values when the publisher asks."""

from abc import ABC, abstractmethod

import numpy as np
import pyarrow as pa

from kinflow_features.serving.columns import Columns
from kinflow_features.serving.views import Update, View
from kinflow_features.structures.names import Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Floats, Ints, Mask, Rows, with_room

# Scores are compared in cells of this many to the unit. An unchanged cell is not worth a write.
_CELLS = 2000
_ABSENT, _UNKNOWN = 0, -_CELLS


class Feed(ABC):
    """A row with nothing behind it is removed, so the store's content depends on the state and not on its history."""

    view: View

    def __init__(self, names: Names) -> None:
        self._names = names
        self.dirty = RowQueue()

    @abstractmethod
    def drain(self, most: int) -> Update:
        """The rows that have waited longest."""

    def republish(self, rows: Ints) -> None:
        self.dirty.add(rows)

    def assume_published(self) -> None:
        self.dirty.take()

    def _update(self, present: Rows, columns: Columns, absent: Rows) -> Update:
        arrays = [
            self._names.texts.take(present).to_arrow(),
            *(columns[feature.name] for feature in self.view.features),
        ]
        rows = pa.RecordBatch.from_arrays(arrays, schema=self.view.schema)
        return Update(self.view.name, rows, self._names.texts.take(absent).to_arrow())


class ExactFeed(Feed):
    """Every dirty row is written."""

    @abstractmethod
    def is_present(self, rows: Rows) -> Mask: ...

    @abstractmethod
    def columns(self, rows: Rows) -> Columns: ...

    def drain(self, most: int) -> Update:
        rows = self.dirty.take(most)
        present = self.is_present(rows)
        return self._update(rows[present], self.columns(rows[present]), rows[~present])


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

    def drain(self, most: int) -> Update:
        rows = self.dirty.take(most)
        self._served = with_room(self._served, len(self._names))
        scores = self.scores(rows)
        # The offset keeps null further from any value than the slack.
        cells = np.nan_to_num(np.rint(scores * _CELLS) + _CELLS, nan=_ABSENT).astype(np.int16)
        moved = np.abs(cells - self._served[rows]).max(axis=1)
        due = moved > self._slack
        self._held.add(rows[(moved > 0) & ~due])
        self._served[rows[due]] = cells[due]
        present = cells.any(axis=1)
        return self._update(rows[due & present], self.columns(scores[due & present]), rows[due & ~present])
