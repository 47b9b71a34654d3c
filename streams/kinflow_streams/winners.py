"""The rule of order: among events of one identity the latest time wins, then the later arrival."""

import numpy as np

from kinflow_streams.arrays import AHEAD, Array, Keys, Mask, Rows, kernel, prefetch, with_room
from kinflow_streams.clock import UNDATED
from kinflow_streams.key_index import KeyIndex


class Winners:
    """Remembers the winning `(ts, arrival)` of each identity, so events may be offered in any order, or twice."""

    def __init__(self) -> None:
        self._identities = KeyIndex()
        self.stamps = np.zeros((0, 2), np.int64)  # arrivals count from 1, so 0 means no event yet
        self.undated_losers = 0

    def __len__(self) -> int:
        return len(self._identities)

    def rows(self, identities: Keys) -> Rows:
        rows = self._identities.add(identities)
        self.stamps = with_room(self.stamps, len(self))
        return rows

    def offer(self, identities: Keys, ts: Array, arrival: Array) -> tuple[Rows, Mask]:
        """Each event's row, and whether it is that row's new winner. A row has at most one."""
        rows = self.rows(identities)
        won, undated_losers = _contest(self.stamps, rows, ts, arrival)
        self.undated_losers += undated_losers
        return rows, won


@kernel
def _contest(stamps: Array, rows: Rows, ts: Array, arrival: Array) -> tuple[Mask, int]:
    won = np.zeros(len(rows), np.bool_)
    for i, row in enumerate(rows):
        prefetch(stamps, rows[min(i + AHEAD, len(rows) - 1)])
        if stamps[row, 1] == 0 or (ts[i], arrival[i]) > (stamps[row, 0], stamps[row, 1]):
            stamps[row, 0], stamps[row, 1] = ts[i], arrival[i]
            won[i] = True
    undated_losers = 0
    for i, row in enumerate(rows):
        won[i] &= stamps[row, 1] == arrival[i]
        undated_losers += ts[i] == UNDATED and stamps[row, 0] != UNDATED
    return won, undated_losers
