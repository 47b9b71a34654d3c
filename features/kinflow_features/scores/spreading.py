"""All the signals of one shard, advanced together: one round of messages for each step."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from kinflow_features.scores.live_facts import LiveFacts
from kinflow_features.scores.neighbour_sums import NeighbourSums
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.signal import Signal, UserFacts
from kinflow_features.state.graph import Graph, Relinked
from kinflow_features.state.messages import SumChanges, split_by_user
from kinflow_features.state.users import Users
from kinflow_streams.arrays import Floats, Ints, Rows

Round = dict[int, SumChanges]  # by the signal's place in the list, which is the same on every shard


class WorkLeft(NamedTuple):
    is_behind: bool  # another pass would have work
    is_filling: bool  # a step that was opened is not yet filled
    is_open: bool  # no step is left to open


class Spreading:
    def __init__(self, users: Users, graph: Graph, shards: int, bounded: int = 1) -> None:
        self._users, self._graph, self._shards, self._bounded = users, graph, shards, bounded
        self._sums: dict[Signal, NeighbourSums] = {}
        self._threads, self.is_exact = ThreadPoolExecutor(2), False

    @property
    def steps(self) -> int:
        return max((signal.steps for signal in self._sums), default=0)

    def use(self, signals: Iterable[Signal]) -> None:
        """Keep just these. New ones are filled by `open_step` and passes, in turns."""
        self._sums = {
            s: self._sums.get(s) or NeighbourSums(s, self._users, self._graph) for s in dict.fromkeys(signals)
        }

    def open_step(self) -> None:
        for sums in self._sums.values():
            sums.open_step()

    def note(self, relinked: Sequence[Relinked], redeclared: Ints) -> None:
        links = Relinked(*map(np.concatenate, zip(*relinked, strict=True))) if relinked and self._sums else None
        for sums in self._sums.values():
            sums.touch(redeclared)
            if links:
                sums.relink(links)

    def begin(self, exact: bool, most: int | None) -> None:
        """The limit is not for the first `bounded` signals, whose served values have a bound on their error."""
        self.is_exact = exact
        for n, sums in enumerate(self._sums.values()):
            sums.begin(exact, most if n >= self._bounded else None)

    def send(self, step: int) -> list[Round]:
        """A message for each shard."""
        sending = {n: sums for n, sums in enumerate(self._sums.values()) if step < sums.signal.steps}
        # Signals share nothing that they change, and kernels release the GIL. An exact pass has few events to share
        # the cores with.
        each = self._threads.map if self.is_exact and len(sending) > 1 else map
        parts_of = each(lambda sums: split_by_user(sums.send(step), self._shards), sending.values())
        sent = dict(zip(sending, parts_of, strict=True))
        return [{n: parts[shard] for n, parts in sent.items()} for shard in range(self._shards)]

    def receive(self, step: int, messages: Iterable[Round]) -> None:
        sums = list(self._sums.values())
        for message in messages:
            for n, changes in message.items():
                sums[n].receive(step, changes)

    def end(self) -> dict[Signal, Rows]:
        """The users that each signal touched."""
        return {signal: sums.end() for signal, sums in self._sums.items()}

    def work_left(self) -> WorkLeft:
        each = self._sums.values()
        return WorkLeft(any(s.is_behind for s in each), any(s.unfilled for s in each), all(s.is_open for s in each))

    def grant_room(self, signal: Propagation, rows: Rows, room: Floats) -> None:
        """A pass need not name these users until their scores may have moved by `room`. An exact pass still does."""
        self._sums[signal].grant_room(rows, room, signal.classes)

    def inputs(self, rows: Rows, signals: Iterable[Signal]) -> tuple[UserFacts, list[Floats]]:
        """What a score is a function of, in training and in serving alike."""
        return LiveFacts(self._users, self._graph, rows), [self._sums[signal].get(rows) for signal in signals]
