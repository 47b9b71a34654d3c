"""Turns an unfollow that names only a follow's id into an ordinary one, whichever of the two arrives first."""

import numpy as np

from kinflow_features.state.messages import Events
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_streams.arrays import Keys, Rows, with_room
from kinflow_streams.events import identity_of
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.winners import Winners


class FollowIds:
    """An unfollow applies to every followee that its user ever gave that id, and competes with each follow by time."""

    def __init__(self) -> None:
        self._contacts = KeyIndex()
        self._unfollows = Winners()  # a row for each user and id
        self._users = np.zeros(0, np.int64)
        self._followees = SparseRows(two_bits=True)

    def name(self, follows: Events) -> Events:
        rows = self._unfollows.rows(follows.values[:, 0].copy())
        self._followees.switch(rows, self._contacts.add(follows.other), 1)
        return self._resolve(rows, follows.user)

    def unfollow(self, unfollows: Events) -> Events:
        rows, _ = self._unfollows.offer(unfollows.identity, unfollows.ts, unfollows.arrival)
        return self._resolve(rows, unfollows.user)

    def _resolve(self, rows: Rows, users: Keys) -> Events:
        self._users = with_room(self._users, len(self._unfollows))
        self._users[rows] = users
        rows, contacts, _ = self._followees.items(np.unique(rows[self._unfollows.stamps[rows, 1] > 0]))
        user, other = self._users[rows], self._contacts.keys[contacts]
        ts, arrival = self._unfollows.stamps[rows].T.copy()
        live, values = np.zeros(len(rows), bool), np.zeros((len(rows), 0), np.int64)
        return Events(user, other, identity_of(Kind.FOLLOW, user, other), live, ts, arrival, values)
