"""The links of a shard's users. Both ends of a follow record it, each on its own shard."""

from typing import NamedTuple

import numpy as np

from kinflow_features.state.messages import Events, LinkChanges, select
from kinflow_features.structures.names import Names
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_streams.arrays import Ints, Rows, with_room
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.winners import Winners

# The bits of a link, as seen from the user who holds it.
FOLLOWS, IS_FOLLOWED = 1, 2
FOLLOWERS, FOLLOWEES = 0, 1


class Relinked(NamedTuple):
    rows: Rows
    contacts: Rows
    before: Ints
    after: Ints


class Graph:
    def __init__(self, users: Names) -> None:
        self._users = users
        self.contacts = KeyIndex()  # the far ends of links, whichever shard owns them
        self.links = SparseRows()
        self.degrees = np.zeros((0, 2), np.int64)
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
        rows, contacts, _ = self.links.items(rows)
        near, far = self._users.keys[rows], self.contacts.keys[contacts]
        both = np.full(len(rows), -(FOLLOWS | IS_FOLLOWED))
        return LinkChanges(near, far, both), LinkChanges(far, near, both)

    def relink(self, changes: LinkChanges) -> Relinked:
        """Returns the changes that made a difference."""
        rows, contacts = self._users.find(changes.user), self.contacts.add(changes.other)
        before, after = self.links.switch(rows, contacts, changes.bits)
        real = np.flatnonzero(before != after)
        done = Relinked(rows[real], contacts[real], before[real].astype(np.int8), after[real].astype(np.int8))
        for column, bit in ((FOLLOWERS, IS_FOLLOWED), (FOLLOWEES, FOLLOWS)):
            np.add.at(
                self.degrees[:, column], done.rows, ((done.after & bit) - (done.before & bit)).astype(np.int64) // bit
            )
        return done
