"""All the shards, driven as one. The same calls serve one shard and many, backfill and live traffic."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.sharding.hosts import Hosts, Pending
from kinflow_features.sharding.shard import Shard
from kinflow_features.structures.names import Named
from kinflow_streams.stopwatch import timed


class Cluster:
    def __init__(self, hosts: Hosts, shards: int, options: FeatureOptions, now: int) -> None:
        self.size, self._hosts = shards, hosts
        self._shards = [hosts.start(Shard, index, shards, options, now) for index in range(shards)]
        self._steps = 0
        self.identities = 0  # distinct follows, posts, likes and so on, tombstones included
        # A shard takes calls in the order they were made. The lock keeps the publisher's from falling between rounds.
        self._order = threading.RLock()

    @timed("apply")
    def apply(self, routed: Sequence[Sequence[Pending]], first_arrivals: Sequence[int]) -> None:
        """Apply segments, each routed into a batch for every shard. Counts are then current; scores need `spread`."""
        with self._order:
            self.identities = sum(self._finish("absorb", self._exchange("apply", routed, first_arrivals)))

    @timed("score")
    def spread(self, exact: bool) -> None:
        """Bring the scores up to date: exactly, or within each signal's tolerance, which is far less work."""
        with self._order:
            messages = self._exchange("begin_pass", [], exact)
            for step in range(self._steps - 1):
                messages = self._exchange("relay", messages, step)
            self._finish("end_pass", messages, self._steps - 1)

    def use(self, models: Models) -> None:
        """Start scoring, or switch models. No row is read between the switch and the new model's sums."""
        with self._order:
            self._steps = self.each("use", models)[0]
            self.spread(exact=True)

    def adopt(self, entity: str, ids: Sequence[Named], history_of: str | None = None) -> None:
        with self._order:
            parts = zip(self._shards, ids, strict=True)
            self._hosts.get([self._hosts.call(shard, "adopt", entity, part, history_of) for shard, part in parts])

    def each(self, method: str | Callable[..., Any], *args: Any) -> list[Any]:
        return self._hosts.get(self.start_each(method, *args))

    def start_each(self, method: str | Callable[..., Any], *args: Any) -> list[Pending]:
        with self._order:
            return [self._hosts.call(shard, method, *args) for shard in self._shards]

    def _exchange(self, method: str, sent: Sequence[Sequence[Pending]], *args: Any) -> list[list[Pending]]:
        """One round: each shard gets what was sent to it, and sends something to each shard."""
        return [
            self._hosts.scatter(shard, self.size, method, *args, *(messages[n] for messages in sent))
            for n, shard in enumerate(self._shards)
        ]

    def _finish(self, method: str, sent: Sequence[Sequence[Pending]], *args: Any) -> list[Any]:
        return self._hosts.get(
            [
                self._hosts.call(shard, method, *args, *(messages[n] for messages in sent))
                for n, shard in enumerate(self._shards)
            ]
        )
