"""The links of a shard's users. Both ends of a follow record it, each on its own shard."""

from typing import NamedTuple

import numpy as np

from kinflow_features.state.messages import Events, LinkChanges, select
from kinflow_features.structures.names import Names
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_streams.arrays import AHEAD, Array, Ints, Keys, Mask, Rows, kernel, prefetch, with_room
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.winners import Winners

# The bits of a link, as seen from the user who holds it.
FOLLOWS, IS_FOLLOWED = 1, 2
FOLLOWERS, FOLLOWEES, NEIGHBOURS = 0, 1, 2


class Relinked(NamedTuple):
    rows: Rows
    ends: Rows
    before: Ints
    after: Ints


class Graph:
    """A link's column is its far end: twice the row of a user of this shard, or else twice a contact's plus one."""

    def __init__(self, users: Names) -> None:
        self._users = users
        self.contacts = KeyIndex()  # users of other shards
        self.links = SparseRows(two_bits=True)
        self.degrees = np.zeros((0, 3), np.int32)
        self.winners = Winners()

    def reserve(self, users: int) -> None:
        self.links.reserve(users)
        self.degrees = with_room(self.degrees, users)

    def follow(self, events: Events) -> tuple[LinkChanges, LinkChanges]:
        """The changes that follows and unfollows make at the follower's end, and at the followee's."""
        events = select(events, self.winners.offer(events.identity, events.ts, events.arrival)[1])
        sign = np.where(events.live, np.int8(1), np.int8(-1))
        return LinkChanges(events.user, events.other, sign * FOLLOWS), LinkChanges(
            events.other, events.user, sign * IS_FOLLOWED
        )

    def sever(self, rows: Rows) -> tuple[LinkChanges, LinkChanges]:
        """The changes that remove every link of these users, at their end and at the other."""
        rows, ends, _ = self.links.items(rows)
        near, far = self._users.keys[rows], self.keys_of(ends)
        both = np.full(len(rows), -(FOLLOWS | IS_FOLLOWED))
        return LinkChanges(near, far, both), LinkChanges(far, near, both)

    def relink(self, changes: LinkChanges) -> Relinked:
        """Returns the changes that made a difference."""
        rows, ends = self._users.find(changes.user), 2 * self._users.find(changes.other)
        remote = np.flatnonzero(ends < 0)
        ends[remote] = 2 * self.contacts.add(changes.other[remote]) + 1
        before, after = self.links.switch(rows, ends, changes.bits)
        real = np.flatnonzero(before != after)
        done = Relinked(rows[real], ends[real], before[real].astype(np.int8), after[real].astype(np.int8))
        _count(self.degrees, done.rows, done.before, done.after)
        return done

    def has_links(self, rows: Ints) -> Mask:
        return np.asarray(self.degrees[rows, NEIGHBOURS] > 0)

    def keys_of(self, ends: Rows) -> Keys:
        keys, is_remote = np.empty(len(ends), np.int64), ends % 2 == 1
        keys[is_remote] = self.contacts.keys[ends[is_remote] // 2]
        keys[~is_remote] = self._users.keys[ends[~is_remote] // 2]
        return keys


@kernel
def _count(degrees: Array, rows: Rows, before: Array, after: Array) -> None:
    for i, row in enumerate(rows):
        prefetch(degrees, rows[min(i + AHEAD, len(rows) - 1)])
        degrees[row, FOLLOWERS] += ((after[i] & IS_FOLLOWED) - (before[i] & IS_FOLLOWED)) // IS_FOLLOWED
        degrees[row, FOLLOWEES] += (after[i] & FOLLOWS) - (before[i] & FOLLOWS)
        degrees[row, NEIGHBOURS] += int(after[i] > 0) - int(before[i] > 0)
