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

    def follow(self, events: Events) -> tuple[list[Relinked], LinkChanges]:
        """Apply follows and unfollows. Returns what has changed here, and what must at other shards."""
        events = select(events, self.winners.offer(events.identity, events.ts, events.arrival)[1])
        sign = np.where(events.live, np.int8(1), np.int8(-1))
        return self._relink_both_ends(LinkChanges(events.user, events.other, sign * FOLLOWS), sign * IS_FOLLOWED)

    def sever(self, rows: Rows) -> tuple[list[Relinked], LinkChanges]:
        """Likewise, remove every link of these users."""
        rows, ends, _ = self.links.items(rows)
        both = np.full(len(rows), -(FOLLOWS | IS_FOLLOWED))
        return self._relink_both_ends(LinkChanges(self._users.keys[rows], self.keys_of(ends), both), both)

    def relink(self, changes: LinkChanges) -> Relinked:
        return self._switch(*self._locate(changes), changes.bits)

    def has_links(self, rows: Ints) -> Mask:
        return np.asarray(self.degrees[rows, NEIGHBOURS] > 0)

    def keys_of(self, ends: Rows) -> Keys:
        keys, is_remote = np.empty(len(ends), np.int64), ends % 2 == 1
        keys[is_remote] = self.contacts.keys[ends[is_remote] // 2]
        keys[~is_remote] = self._users.keys[ends[~is_remote] // 2]
        return keys

    def _relink_both_ends(self, near: LinkChanges, far_bits: Ints) -> tuple[list[Relinked], LinkChanges]:
        rows, ends = self._locate(near)
        local, remote = np.flatnonzero(~ends & 1), np.flatnonzero(ends & 1)
        done = [self._switch(rows, ends, near.bits), self._switch(ends[local] >> 1, 2 * rows[local], far_bits[local])]
        return done, LinkChanges(near.other[remote], near.user[remote], far_bits[remote])

    def _locate(self, changes: LinkChanges) -> tuple[Rows, Rows]:
        rows, ends = self._users.find(changes.user), 2 * self._users.find(changes.other)
        remote = np.flatnonzero(ends < 0)
        ends[remote] = 2 * self.contacts.add(changes.other[remote]) + 1
        return rows, ends

    def _switch(self, rows: Rows, ends: Rows, bits: Ints) -> Relinked:
        """Returns the changes that made a difference."""
        before, after = self.links.switch(rows, ends, bits)
        real = np.flatnonzero(before != after)
        done = Relinked(rows[real], ends[real], before[real].astype(np.int8), after[real].astype(np.int8))
        _count(self.degrees, done.rows, done.before, done.after)
        return done


@kernel
def _count(degrees: Array, rows: Rows, before: Array, after: Array) -> None:
    for i, row in enumerate(rows):
        prefetch(degrees, rows[min(i + AHEAD, len(rows) - 1)])
        degrees[row, FOLLOWERS] += ((after[i] & IS_FOLLOWED) - (before[i] & IS_FOLLOWED)) // IS_FOLLOWED
        degrees[row, FOLLOWEES] += (after[i] & FOLLOWS) - (before[i] & FOLLOWS)
        degrees[row, NEIGHBOURS] += int(after[i] > 0) - int(before[i] > 0)
