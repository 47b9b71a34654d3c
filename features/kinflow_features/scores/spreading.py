"""All the signals of one shard, advanced together: one round of messages for each step."""

from collections.abc import Iterable, Sequence

import numpy as np

from kinflow_features.scores.neighbour_sums import NeighbourSums, user_facts
from kinflow_features.scores.signal import Signal, UserFacts
from kinflow_features.state.graph import Graph, Relinked
from kinflow_features.state.messages import SumChanges, split_by_user
from kinflow_features.state.users import Users
from kinflow_streams.arrays import Floats, Ints, Rows

Round = dict[int, SumChanges]  # by the signal's place in the list, which is the same on every shard


class Spreading:
    def __init__(self, users: Users, graph: Graph, shards: int) -> None:
        self._users, self._graph, self._shards = users, graph, shards
        self._sums: dict[Signal, NeighbourSums] = {}

    @property
    def steps(self) -> int:
        return max((signal.steps for signal in self._sums), default=0)

    def use(self, signals: Iterable[Signal]) -> None:
        """Keep just these. A new one is filled by the next pass."""
        self._sums = {
            s: self._sums.get(s) or NeighbourSums(s, self._users, self._graph) for s in dict.fromkeys(signals)
        }

    def note(self, relinked: Sequence[Relinked], redeclared: Ints) -> None:
        links = Relinked(*map(np.concatenate, zip(*relinked, strict=True))) if relinked and self._sums else None
        for sums in self._sums.values():
            sums.touch(redeclared)
            if links:
                sums.relink(links)

    def begin(self, exact: bool) -> None:
        for sums in self._sums.values():
            sums.begin(exact)

    def send(self, step: int) -> list[Round]:
        """A message for each shard."""
        sent = {
            n: split_by_user(sums.send(step), self._shards)
            for n, sums in enumerate(self._sums.values())
            if step < sums.signal.steps
        }
        return [{n: parts[shard] for n, parts in sent.items()} for shard in range(self._shards)]

    def receive(self, step: int, messages: Iterable[Round]) -> None:
        sums = list(self._sums.values())
        for message in messages:
            for n, changes in message.items():
                sums[n].receive(step, changes)

    def end(self) -> dict[Signal, Rows]:
        """The users that each signal touched."""
        return {signal: sums.end() for signal, sums in self._sums.items()}

    def inputs(self, rows: Rows, signals: Iterable[Signal]) -> tuple[UserFacts, list[Floats]]:
        """What a score is a function of, in training and in serving alike."""
        return user_facts(self._users, self._graph, rows), [self._sums[signal].get(rows) for signal in signals]
