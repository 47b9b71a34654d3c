"""Each user's counts of posts, tags, likes and comments, and those that the settings add."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from kinflow_features.own import Counter
from kinflow_features.state.totals import Totals
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Array, Ints, Mask, with_room


class Measure(IntEnum):
    POSTS = 0
    HASHTAGS = 1
    UNIQUE_HASHTAGS = 2
    LIKES_GIVEN = 3
    LIKES_RECEIVED = 4
    COMMENTS_GIVEN = 5
    COMMENTS_RECEIVED = 6


# `unique_hashtags` is no sum over events: `Posts` keeps it.
_BUILT_IN = (
    Counter("posts", "post"),
    Counter("hashtags", "post", "tags"),
    Counter("likes_given", "like"),
    Counter("likes_received", "like", is_received=True),
    Counter("likes_received", "post", "likes"),
    Counter("comments_given", "comment"),
    Counter("comments_received", "comment", is_received=True),
    Counter("comments_received", "post", "comments"),
)
_NO_TIMES = np.zeros(0, np.int64)


class Activity:
    def __init__(self, own: Sequence[Counter] = ()) -> None:
        """The measures of the `own` counters are numbered on from the built-in ones."""
        self.declared = [(int(Measure[counter.name.upper()]), counter) for counter in _BUILT_IN]
        self.declared += enumerate(own, start=len(Measure))
        self.own = list(map(Totals, own))
        self.counts = np.zeros((0, len(Measure)), np.int64)
        self.changed = RowQueue()

    def reserve(self, users: int) -> None:
        self.counts = with_room(self.counts, users)
        for totals in self.own:
            totals.reserve(users)

    def add(self, rows: Ints, measure: int, amounts: Ints, ts: Array = _NO_TIMES, sign: int = 1) -> None:
        if measure >= len(Measure):
            self.own[measure - len(Measure)].add(rows, amounts, ts, sign)
            return
        np.add.at(self.counts.reshape(-1), rows.astype(np.int64) * len(Measure) + measure, amounts.astype(np.int64))
        self.changed.add(rows[amounts != 0])

    def has_any(self, rows: Ints) -> Mask:
        return np.asarray(self.counts.take(rows, axis=0).any(axis=1))
