"""The statistics that the online store would hold after some posts, for training and evaluation."""

from collections.abc import Sequence

import numpy as np

from kinflow_features.state.hashtags import MIN_AUTHORS, RELATED
from kinflow_streams.arrays import Array, Ints, kernel
from kinflow_training.hashtags.statistics import Related
from kinflow_training.hashtags.tag_sets import TagSets


class PastStatistics:
    def __init__(self, sets: TagSets) -> None:
        self._tags, self._rows = sets.tags, {tag: row for row, tag in enumerate(sets.tags)}
        self._posts = sets.posts
        self._allowed_posts = sets.posts * (sets.author_counts() >= MIN_AUTHORS)
        self._best = np.zeros((len(sets.tags), 2, RELATED), np.int32)
        for first, block in sets.co_occurrence():
            _keep_best(first, block.indptr, block.indices, block.data, self._best)

    def related(self, tags: Sequence[str]) -> list[Related]:
        return [self._related(self._rows[tag]) if tag in self._rows else Related(0, [], []) for tag in tags]

    def posts_if_allowed(self, tags: Sequence[str]) -> Ints:
        rows = np.array([self._rows.get(tag, -1) for tag in tags], np.int64)
        return np.where(rows >= 0, self._allowed_posts[rows], 0)

    def _related(self, row: int) -> Related:
        others, shared = self._best[row].tolist()
        count = RELATED - shared.count(0)
        return Related(int(self._posts[row]), [self._tags[other] for other in others[:count]], shared[:count])


@kernel
def _keep_best(first: int, starts: Array, others: Array, shared: Array, best: Array) -> None:
    """Tags are numbered in name order, so that breaks ties."""
    for n in range(len(starts) - 1):
        top = best[first + n]
        for cell in range(starts[n], starts[n + 1]):
            other, count, place = others[cell], shared[cell], RELATED
            while other != first + n and place and (count, -other) > (top[1, place - 1], -top[0, place - 1]):
                place -= 1
                if place + 1 < RELATED:
                    top[0, place + 1], top[1, place + 1] = top[0, place], top[1, place]
            if place < RELATED:
                top[0, place], top[1, place] = other, count
