"""All the shards, driven as one. The same calls serve one shard and many, backfill and live traffic."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.scores.spreading import WorkLeft
from kinflow_features.sharding.hosts import Hosts, Pending
from kinflow_features.sharding.shard import Shard
from kinflow_features.structures.names import Named
from kinflow_streams.stopwatch import timed

USERS_WHEN_IDLE = 100_000  # for each pass, so that publishing goes on between them


class Cluster:
    def __init__(self, hosts: Hosts, shards: int, options: FeatureOptions, now: int) -> None:
        self.size, self._hosts = shards, hosts
        self._shards = [hosts.start(Shard, index, shards, options, now) for index in range(shards)]
        self._steps = 0
        self._applying: list[Pending] = []
        self.is_switching = False
        self.identities = 0  # distinct follows, posts, likes and so on, tombstones included
        # A shard takes calls in the order they were made. The lock keeps the publisher's from falling between rounds.
        self._order = threading.Lock()

    @timed("apply")
    def apply(self, routed: Sequence[Sequence[Pending]], first_arrivals: Sequence[int]) -> None:
        """Apply segments, each routed into a batch for every shard. Counts are then current; scores need `spread`.

        It waits only for the segments before these, so the shards always have the next ones at hand.
        """
        with self._order:
            applying = self._finish("absorb", self._exchange("apply", routed, first_arrivals))
        self._await_applied()
        self._applying = applying

    @timed("score")
    def spread(self, exact: bool, most: int | None = None) -> bool:
        """Bring the scores up to date: as when settled, or within each signal's tolerance, which is far less work.

        A model's signals look at no more than `most` users of each shard. Returns whether that has left work undone.
        """
        with self._order:
            messages = self._exchange("begin_pass", [], exact, most)
            for step in range(self._steps - 1):
                messages = self._exchange("relay", messages, step)
            ended = self._finish("end_pass", messages, self._steps - 1)
        self._await_applied()
        left: list[WorkLeft] = self._hosts.get(ended)
        if self.is_switching and not any(each.is_filling for each in left):
            if all(each.is_open for each in left):
                self._steps, self.is_switching = self.each("switch")[0], False
            else:
                self.each("open_step")
        return self.is_switching or any(each.is_behind for each in left)

    def prepare(self, models: Models) -> None:
        """The next passes fill these models' sums, while the old ones serve on. Then all shards switch at once."""
        self._steps, self.is_switching = self.each("prepare", models)[0], True

    def settle(self) -> None:
        while self.spread(exact=True, most=USERS_WHEN_IDLE):
            pass

    def use(self, models: Models) -> None:
        """Start scoring, or switch models, before anything else."""
        self.prepare(models)
        self.settle()

    def adopt(self, entity: str, ids: Sequence[Named], history_of: str | None = None) -> None:
        with self._order:
            parts = zip(self._shards, ids, strict=True)
            adopted = [self._hosts.call(shard, "adopt", entity, part, history_of) for shard, part in parts]
        self._hosts.get(adopted)

    def each(self, method: str | Callable[..., Any], *args: Any) -> list[Any]:
        return self._hosts.get(self.start_each(method, *args))

    def start_each(self, method: str | Callable[..., Any], *args: Any) -> list[Pending]:
        with self._order:
            return [self._hosts.call(shard, method, *args) for shard in self._shards]

    def _await_applied(self) -> None:
        if self._applying:
            self.identities, self._applying = sum(self._hosts.get(self._applying)), []

    def _exchange(self, method: str, sent: Sequence[Sequence[Pending]], *args: Any) -> list[list[Pending]]:
        """One round: each shard gets what was sent to it, and sends something to each shard."""
        return [
            self._hosts.scatter(shard, self.size, method, *args, *(messages[n] for messages in sent))
            for n, shard in enumerate(self._shards)
        ]

    def _finish(self, method: str, sent: Sequence[Sequence[Pending]], *args: Any) -> list[Pending]:
        return [
            self._hosts.call(shard, method, *args, *(messages[n] for messages in sent))
            for n, shard in enumerate(self._shards)
        ]
