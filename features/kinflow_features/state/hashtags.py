"""Counts and co-occurrence for the tags that a shard owns."""

import math
from itertools import pairwise

import numpy as np

from kinflow_features.state.messages import PostChanges
from kinflow_features.state.top_related import TopRelated
from kinflow_features.state.trends import DecayedCounts
from kinflow_features.structures.names import Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_streams.arrays import Array, Floats, Ints, Mask, Rows, kernel, offsets_of, with_room
from kinflow_streams.keys import shard_of

RELATED = 20
MIN_AUTHORS = 3  # before a tag is shown to anyone, so that one account cannot plant it
MAX_PAIRED_TAGS = 100  # a post with more counts for each of its tags, but adds no pairs
_PAIRS_AT_ONCE = 1_000_000
_USUAL_SPAN = 7  # times the trend's half-life
_RISE_SMOOTHING = 3


class Hashtags:
    def __init__(self, shard: int, shards: int, half_life: float) -> None:
        self._shard, self._shards, self._half_life = shard, shards, half_life
        self.began = math.inf  # the time of the first dated post on any shard
        self.names = Names()  # also the tags that this shard's users wrote, and those paired with its own
        self.posts = np.zeros(0, np.int64)
        self.authors = np.zeros(0, np.int64)
        self.trend = DecayedCounts(half_life)
        self._long_trend = DecayedCounts(_USUAL_SPAN * half_life)
        self.pairs = SparseRows()
        self.related = TopRelated(self.names, self.pairs, RELATED)
        self.changed = RowQueue()

    def owned(self) -> Ints:
        self.reserve()
        return np.flatnonzero(shard_of(self.names.keys, self._shards) == self._shard)

    def rise(self, tags: Ints, now: int) -> Floats:
        """The trend over what it would be at the tag's earlier rate."""
        trend = self.trend.get(tags, now)
        # A steady tag's long trend is this many times its trend. It takes weeks of history to near `_USUAL_SPAN`.
        half_lives = max((now - self.began) / self._half_life, 1)
        steady = _USUAL_SPAN * (1 - 2 ** (-half_lives / _USUAL_SPAN)) / (1 - 2**-half_lives)
        usual = np.maximum(self._long_trend.get(tags, now) - trend, 0) / (steady - 1)
        return np.asarray((trend + _RISE_SMOOTHING) / (usual + _RISE_SMOOTHING))

    def fading(self, now: int) -> Ints:
        """The tags whose trend or rise still changes as time passes."""
        tags = self.owned()
        is_fading = (self.trend.get(tags, now) > 0) | (self._long_trend.get(tags, now) > 0.01)
        return np.asarray(tags[is_fading])

    def update(self, changes: PostChanges) -> None:
        lengths, named = changes.tag_lists
        tags, is_owned = self.names.add(named), shard_of(named.keys, self._shards) == self._shard
        self.reserve()
        mine, signs = tags[is_owned], np.repeat(changes.sign, lengths)[is_owned]
        np.add.at(self.posts, mine, signs)
        np.add.at(self.authors, mine, changes.author_changes[is_owned].astype(np.int64))
        for trend in (self.trend, self._long_trend):
            trend.update(mine, np.repeat(changes.ts, lengths)[is_owned], signs)
        self.changed.add(mine)

        offsets, pair_offsets = offsets_of(lengths), offsets_of(np.where(lengths > MAX_PAIRED_TAGS, 0, lengths**2))
        cuts = np.searchsorted(pair_offsets, np.arange(0, pair_offsets[-1], _PAIRS_AT_ONCE))
        for first, end in pairwise([*cuts, len(lengths)]):
            room = pair_offsets[end] - pair_offsets[first]
            tag, other, sign = _pairs(offsets[first : end + 1], tags, is_owned, changes.sign[first:end].copy(), room)
            self.related.update(tag, other, *self.pairs.add(tag, other, sign))

    def reserve(self) -> None:
        self.posts, self.authors = with_room(self.posts, len(self.names)), with_room(self.authors, len(self.names))
        self.trend.reserve(len(self.names))
        self._long_trend.reserve(len(self.names))


@kernel
def _pairs(offsets: Array, tags: Rows, is_owned: Mask, signs: Array, room: int) -> tuple[Rows, Rows, Rows]:
    pairs = np.empty((3, room), np.int32)
    n = 0
    for post, sign in enumerate(signs):
        start, end = offsets[post], offsets[post + 1]
        if end - start > MAX_PAIRED_TAGS:
            continue
        for a in range(start, end):
            for b in range(start, end):
                if is_owned[a] and a != b:
                    pairs[0, n], pairs[1, n], pairs[2, n] = tags[a], tags[b], sign
                    n += 1
    return pairs[0, :n], pairs[1, :n], pairs[2, :n]
