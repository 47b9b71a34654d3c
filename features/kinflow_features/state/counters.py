"""Credits events of one kind to the counters that are declared over it."""

from collections.abc import Iterator, Mapping

import numpy as np

from kinflow_features.state.activity import Activity, Measure
from kinflow_features.state.messages import CountChanges, Events
from kinflow_streams.arrays import Array, Ints, Keys, with_room
from kinflow_streams.kinds import Kind


class Counters:
    """Its rows are its ledger's. The ledger holds the built-in amounts; this holds the others, and their times."""

    def __init__(self, kind: Kind, activity: Activity) -> None:
        self._activity = activity
        self._declared = [(measure, counter) for measure, counter in activity.declared if counter.kind == kind]
        self._own = [measure for measure, _ in self._declared if measure >= len(Measure)]
        self._amounts, self._ts = np.zeros((0, len(self._own)), np.int64), np.zeros(0, np.int64)

    def keep(self, rows: Ints, events: Events, new: Ints) -> None:
        """These rows now stand for the `new` events, whose last values are the amounts."""
        if self._own and len(rows):
            size = int(rows.max()) + 1
            self._amounts, self._ts = with_room(self._amounts, size), with_room(self._ts, size)
            self._amounts[rows], self._ts[rows] = events.values[new, -len(self._own) :], events.ts[new]

    def credit(self, rows: Ints, sign: int, users: Ints, numbers: Mapping[str | None, Array]) -> None:
        """To the users who acted. With a negative sign, take back. Under None, `numbers` has each event's weight."""
        for measure, amounts, ts in self._changes(rows, sign, numbers, are_received=False):
            self._activity.add(users, measure, amounts, ts, sign)

    def received(self, rows: Ints, sign: int, others: Keys, numbers: Mapping[str | None, Array]) -> list[CountChanges]:
        """Likewise for the followees or the authors, who may be on any shard."""
        sent = []
        for measure, amounts, ts in self._changes(rows, sign, numbers, are_received=True):
            some = slice(None) if amounts.all() else np.flatnonzero(amounts)
            users, amounts = others[some], amounts[some]
            measures, signs = np.full(len(users), measure, np.int8), np.full(len(users), sign, np.int8)
            sent.append(CountChanges(users, measures, amounts, ts[some], signs))
        return sent

    def _changes(
        self, rows: Ints, sign: int, numbers: Mapping[str | None, Array], are_received: bool
    ) -> Iterator[tuple[int, Array, Array]]:
        for measure, counter in self._declared:
            if counter.is_received == are_received:
                amounts = (
                    self._amounts[rows, self._own.index(measure)] if measure in self._own else numbers[counter.sum]
                )
                ts = self._ts[rows] if counter.half_life else np.zeros((len(rows), 0), np.int64)
                yield measure, sign * amounts, ts
