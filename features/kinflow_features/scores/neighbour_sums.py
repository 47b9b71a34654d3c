"""The neighbour-sum operator: keeps, for every user and step, the sum of what the neighbours last passed on."""

import numpy as np

from kinflow_features.scores import sum_kernels
from kinflow_features.scores.headroom import Headroom
from kinflow_features.scores.live_facts import LiveFacts
from kinflow_features.scores.outgoing import Outgoing
from kinflow_features.scores.signal import Direction, Signal
from kinflow_features.scores.sum_kernels import ONE
from kinflow_features.state.graph import FOLLOWS, IS_FOLLOWED, Graph, Relinked
from kinflow_features.state.messages import SumChanges
from kinflow_features.state.users import Users
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Array, Floats, Ints, Rows, slices, with_room

_ROWS_AT_ONCE = 8192
# The links along which a user's value travels: those who sum their followees get it from whom they follow.
_SENT_ALONG = {
    Direction.FOLLOWEES: IS_FOLLOWED,
    Direction.FOLLOWERS: FOLLOWS,
    Direction.NEIGHBOURS: FOLLOWS | IS_FOLLOWED,
}


class NeighbourSums:
    """A pass is `begin`, then for each step `send` on every shard and `receive` of what was sent, then `end`.

    Every step's state is kept, so the result is that of a run from scratch (Mariappan and Vora's GraphBolt). The sums
    always match what was passed, so a pass may stop short: the users that it does not come to wait for the next.
    """

    def __init__(self, signal: Signal, users: Users, graph: Graph) -> None:
        self.signal, self._users, self._graph = signal, users, graph
        self._passed = np.zeros((0, signal.steps, signal.width), np.int32)
        self._sums = np.zeros((0, signal.steps, signal.width), np.int64)
        self._outgoing = Outgoing(graph.contacts, signal.width)
        self._relinked: list[tuple[Rows, Rows, Array]] = []  # rows, ends, and 1 or -1
        self._touched = RowQueue()  # since it was last noted
        self._changed = RowQueue()  # since the last pass
        self._due: list[RowQueue] = []  # for each step that is open: its value may have moved
        self._held = [RowQueue() for _ in range(signal.steps)]
        self._headroom, self._is_exact = Headroom(), False
        self._tolerance = self._allowance = 0
        self.unfilled = 0  # users who have not yet passed a value in the last step to be opened

    @property
    def is_open(self) -> bool:
        return len(self._due) == self.signal.steps

    @property
    def is_behind(self) -> bool:
        return not self.is_open or any(self._due)

    def open_step(self) -> None:
        """A new signal is filled a step at a time, each once every shard has filled the one before."""
        if not self.is_open:
            self._due.append(RowQueue())
            self._due[-1].add(np.arange(len(self._users)))
            self.unfilled = len(self._users)

    def touch(self, rows: Ints) -> None:
        """These users' own facts have changed."""
        self._touched.add(rows)

    def relink(self, links: Relinked) -> None:
        bits = _SENT_ALONG[self.signal.direction]
        signs = np.sign(links.after & bits) - np.sign(links.before & bits)
        changed = np.flatnonzero(signs)
        self._relinked.append((links.rows[changed], links.ends[changed], signs[changed]))
        self.touch(links.rows)

    def begin(self, exact: bool, most: int | None) -> None:
        """The pass looks at no more than `most` users. An exact one also sends the changes that were held back."""
        self._tolerance = int((self.signal.settled_tolerance if exact else self.signal.tolerance) * ONE)
        self._allowance = 2**62 if most is None else most
        self._is_exact = exact
        if exact:
            self._changed.add(self._headroom.spared.take())
            for due, held in zip(self._due, self._held, strict=False):
                due.add(held.take())

    def send(self, step: int) -> SumChanges:
        """Returns what goes to other shards."""
        self._reserve()
        self._note_touched(step)
        if step < len(self._due):
            # A changed link carries what its user passed before; a changed value then goes along today's links.
            self._send_along_changed_links(step)
            rows = np.sort(self._due[step].take(self._allowance))
            self._allowance -= len(rows)
            self.unfilled = max(self.unfilled - len(rows) * (step == len(self._due) - 1), 0)
            for some in slices(len(rows), _ROWS_AT_ONCE):
                self._send_values(step, rows[some])
        return self._outgoing.take()

    def receive(self, step: int, changes: SumChanges) -> None:
        rows = self._users.names.find(changes.user)
        self._credit(step, rows, np.arange(len(rows), dtype=np.int32), changes.amounts)

    def end(self) -> Rows:
        """The users whose sums or facts changed in this pass, but for those who had room for it."""
        self._note_touched(self.signal.steps)
        self._relinked = []
        return np.sort(self._changed.take())

    def get(self, rows: Rows, steps: int | None = None) -> Floats:
        """`sums[user, step, value]`, for the first `steps` steps or for all."""
        self._reserve()
        return sum_kernels.gather(self._sums, rows, self.signal.steps if steps is None else steps)

    def grant_room(self, rows: Rows, room: Floats, classes: tuple[int, ...]) -> None:
        self._headroom.grant(len(self._users), self._sums, rows, room, classes)

    def _note_touched(self, first_step: int) -> None:
        rows = self._touched.take()
        for queue in (*self._due[first_step:], self._changed):
            queue.add(rows)

    def _send_along_changed_links(self, step: int) -> None:
        for links in self._relinked:
            for some in slices(len(links[0]), _ROWS_AT_ONCE):
                ends, amounts = sum_kernels.last_passed(self._passed, step, *(column[some] for column in links))
                self._deliver(step, ends, np.arange(len(ends), dtype=np.int32), amounts)

    def _send_values(self, step: int, rows: Rows) -> None:
        values = self.signal.values(LiveFacts(self._users, self._graph, rows), self.get(rows, step))
        values = np.ascontiguousarray(values, np.float64)
        moved, changes, moves = sum_kernels.pass_on(self._passed, step, rows, values, self._tolerance)
        self._held[step].add(rows[(moves > self.signal.settled_tolerance * ONE) & (moves <= self._tolerance)])
        senders, ends, _ = self._graph.links.sweep(moved, _SENT_ALONG[self.signal.direction])
        self._deliver(step, ends, senders, changes)

    def _deliver(self, step: int, ends: Rows, senders: Rows, amounts: Array) -> None:
        if len(self._graph.contacts):
            remote, local = np.flatnonzero(ends & 1), np.flatnonzero(~ends & 1)
            self._outgoing.add(ends[remote] >> 1, senders[remote], amounts)
            ends, senders = ends[local], senders[local]
        self._credit(step, ends >> 1, senders, amounts)

    def _credit(self, step: int, rows: Rows, senders: Rows, amounts: Array) -> None:
        sum_kernels.add(self._sums, step, rows, senders, amounts)
        if step + 1 < self.signal.steps:
            self._touched.add(rows)
        else:
            self._changed.add(
                rows if self._is_exact else self._headroom.spend(len(self._users), rows, senders, amounts)
            )

    def _reserve(self) -> None:
        self._passed, self._sums = with_room(self._passed, len(self._users)), with_room(self._sums, len(self._users))
