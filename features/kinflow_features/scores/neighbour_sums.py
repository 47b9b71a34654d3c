"""The neighbour-sum operator: keeps, for every user and step, the sum of what the neighbours last passed on."""

import numpy as np

from kinflow_features.scores.signal import Direction, Signal, UserFacts
from kinflow_features.state.graph import FOLLOWS, IS_FOLLOWED, Graph, Relinked
from kinflow_features.state.messages import SumChanges
from kinflow_features.state.users import Users
from kinflow_features.structures.row_queue import RowQueue
from kinflow_features.structures.sparse_rows import CAPACITY, START
from kinflow_streams.arrays import Array, Floats, Ints, Rows, kernel, with_room

# Fixed point makes sums independent of order and free of drift. 64 bits hold 4 billion values of the largest size.
ONE = 2**20
_ROWS_AT_ONCE = 16_384
# The links along which a user's value travels: those who sum their followees get it from whom they follow.
_SENT_ALONG = {
    Direction.FOLLOWEES: IS_FOLLOWED,
    Direction.FOLLOWERS: FOLLOWS,
    Direction.NEIGHBOURS: FOLLOWS | IS_FOLLOWED,
}


def user_facts(users: Users, graph: Graph, rows: Ints) -> UserFacts:
    return UserFacts(
        users.names.keys[rows], users.labels[rows], np.column_stack([graph.degrees[rows], graph.links.sizes(rows)])
    )


class NeighbourSums:
    """A pass is `begin`, then for each step `send` on every shard and `receive` of what was sent, then `end`.

    Every step's state is kept, so the result is that of a run from scratch (Mariappan and Vora's GraphBolt).
    """

    def __init__(self, signal: Signal, users: Users, graph: Graph) -> None:
        self.signal, self._users, self._graph = signal, users, graph
        self._passed = np.zeros((0, signal.steps, signal.width), np.int32)
        self._sums = np.zeros((0, signal.steps, signal.width), np.int64)
        self._slots = np.zeros(0, np.int32)  # scratch: each contact's place in the message being built
        self._relinked = np.zeros((3, 0), np.int32)
        self._tolerance = 0
        self._touched = RowQueue()  # in this pass
        self._unsettled = RowQueue()  # may be holding a change back
        self.touch(np.arange(len(users)))

    def touch(self, rows: Ints) -> None:
        """These users' own facts have changed."""
        self._touched.add(rows)

    def relink(self, links: Relinked) -> None:
        bits = _SENT_ALONG[self.signal.direction]
        signs = np.sign(links.after & bits) - np.sign(links.before & bits)
        self._relinked = np.hstack([self._relinked, np.stack([links.rows, links.contacts, signs])[:, signs != 0]])
        self.touch(links.rows)

    def begin(self, exact: bool) -> None:
        """An exact pass also sends every change that was held back."""
        self._tolerance = 0 if exact else int(self.signal.tolerance * ONE)
        if exact:
            self.touch(self._unsettled.take())

    def send(self, step: int) -> SumChanges:
        self._reserve()
        rows, links = np.sort(self._touched.peek()), self._graph.links
        room = min(len(self._graph.contacts), int(links.sizes(rows).sum()) + self._relinked.shape[1])
        targets, amounts = np.empty(room, np.int32), np.zeros((room, self.signal.width), np.int64)
        # A changed link carries what its user passed before; a changed value then goes along today's links.
        count = _along_changed_links(
            self._passed, step, np.ascontiguousarray(self._relinked), self._slots, targets, amounts
        )
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            values = self.signal.values(user_facts(self._users, self._graph, some), self.get(some, step))
            count = _pass_on(
                self._passed, step, some, np.ascontiguousarray(values, np.float64), self._tolerance,
                links.blocks, links.cells, _SENT_ALONG[self.signal.direction], self._slots, targets, amounts, count,
            )  # fmt: skip
        self._slots[targets[:count]] = 0
        return SumChanges(self._graph.contacts.keys[targets[:count]], amounts[:count])

    def receive(self, step: int, changes: SumChanges) -> None:
        rows = self._users.names.find(changes.user)
        _add(self._sums, step, rows, changes.amounts)
        self.touch(rows)

    def end(self) -> Rows:
        """The users whose sums or facts changed in this pass."""
        rows = self._touched.take()
        self._relinked = np.zeros((3, 0), np.int32)
        if self._tolerance:
            self._unsettled.add(rows)
        return rows

    def get(self, rows: Rows, steps: int | None = None) -> Floats:
        """`sums[user, step, value]`, for the first `steps` steps or for all."""
        self._reserve()
        return _gather(self._sums, rows, self.signal.steps if steps is None else steps)

    def _reserve(self) -> None:
        self._passed, self._sums = with_room(self._passed, len(self._users)), with_room(self._sums, len(self._users))
        self._slots = with_room(self._slots, len(self._graph.contacts))


@kernel
def _along_changed_links(passed: Array, step: int, links: Array, slots: Array, targets: Array, amounts: Array) -> int:
    count = 0
    for i in range(links.shape[1]):
        row, contact, sign = links[0, i], links[1, i], links[2, i]
        for j in range(passed.shape[2]):
            if passed[row, step, j]:
                if not slots[contact]:
                    targets[count] = contact
                    count += 1
                    slots[contact] = count
                amounts[slots[contact] - 1, j] += sign * passed[row, step, j]
    return count


@kernel
def _pass_on(
    passed: Array, step: int, rows: Rows, values: Array, tolerance: int,
    blocks: Array, cells: Array, bits: int, slots: Array, targets: Array, amounts: Array, count: int,
) -> int:  # fmt: skip
    width = passed.shape[2]
    change = np.empty(width, np.int64)
    for i, row in enumerate(rows):
        largest = 0
        for j in range(width):
            change[j] = np.int64(np.rint(values[i, j] * ONE)) - passed[row, step, j]
            largest = max(largest, abs(change[j]))
        if largest <= tolerance:
            continue
        for j in range(width):
            passed[row, step, j] += change[j]
        for cell in range(blocks[row, START], blocks[row, START] + blocks[row, CAPACITY]):
            if cells[cell, 1] & bits:
                contact = cells[cell, 0] - 1
                if not slots[contact]:
                    targets[count] = contact
                    count += 1
                    slots[contact] = count
                slot = slots[contact] - 1
                for j in range(width):
                    amounts[slot, j] += change[j]
    return count


@kernel
def _add(sums: Array, step: int, rows: Rows, amounts: Array) -> None:
    for i, row in enumerate(rows):
        for j in range(sums.shape[2]):
            sums[row, step, j] += amounts[i, j]


@kernel
def _gather(sums: Array, rows: Rows, steps: int) -> Floats:
    gathered = np.empty((len(rows), steps, sums.shape[2]))
    for i, row in enumerate(rows):
        for step in range(steps):
            for j in range(sums.shape[2]):
                gathered[i, step, j] = sums[row, step, j] * (1 / ONE)
    return gathered
