"""The rows that wait to be published, in one queue for users and one for tags."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kinflow_features.feeds.feed import Feed
from kinflow_features.structures.lane import Lane
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Rows


class Queues:
    def __init__(self, feeds: Sequence[Feed], lane_of: Callable[[Feed], Lane]) -> None:
        self._lanes = [(feed, lane_of(feed)) for feed in feeds]
        self._queues = {feed.view.entity: RowQueue() for feed in feeds}
        for feed, lane in self._lanes:
            lane.queue = self._queues[feed.view.entity]

    def longest(self) -> int:
        return max(map(len, self._queues.values()))

    def take(self, most: int | None = None, with_stale: bool = False) -> Iterator[tuple[Feed, Rows]]:
        """Up to `most` of each queue, oldest first; by default, all. The same ids' stale rows may come along."""
        taken = {entity: np.sort(queue.take(most)) for entity, queue in self._queues.items() if queue}
        for feed, lane in self._lanes:
            if (rows := taken.get(feed.view.entity)) is not None:
                if with_stale:
                    lane.mark(feed.stale.claim(rows))
                if len(rows := lane.claim(rows)):
                    yield feed, rows
