"""Each user's counts of posts, tags, likes and comments."""

from enum import IntEnum

import numpy as np

from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Ints, Mask, with_room


class Measure(IntEnum):
    POSTS = 0
    HASHTAGS = 1
    UNIQUE_HASHTAGS = 2
    LIKES_GIVEN = 3
    LIKES_RECEIVED = 4
    COMMENTS_GIVEN = 5
    COMMENTS_RECEIVED = 6


class Activity:
    def __init__(self) -> None:
        self.counts = np.zeros((0, len(Measure)), np.int64)
        self.changed = RowQueue()

    def reserve(self, users: int) -> None:
        self.counts = with_room(self.counts, users)

    def add(self, rows: Ints, measure: Ints | int, amounts: Ints) -> None:
        np.add.at(self.counts.reshape(-1), rows.astype(np.int64) * len(Measure) + measure, amounts.astype(np.int64))
        self.changed.add(rows[amounts != 0])

    def has_any(self, rows: Ints) -> Mask:
        return np.asarray(self.counts.take(rows, axis=0).any(axis=1))
