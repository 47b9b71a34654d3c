"""What a shard's users have done to others, of one kind: likes, comments, or anything else that is counted."""

import numpy as np

from kinflow_features.state.activity import Activity
from kinflow_features.state.counters import Counters
from kinflow_features.state.messages import CountChanges, Events
from kinflow_features.structures.names import Names
from kinflow_streams.arrays import Ints, Keys, rows_naming, with_room
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.winners import Winners

_REACTION = np.dtype([("user", np.int32), ("author", np.int32), ("count", np.int32)])


class Reactions:
    def __init__(self, kind: Kind, users: Names, activity: Activity) -> None:
        self._users, self._counters = users, Counters(kind, activity)
        self.winners = Winners()
        self._reactions = np.zeros(0, _REACTION)  # one that does not count has a count of 0
        self._authors = KeyIndex()

    def update(self, events: Events) -> list[CountChanges]:
        rows, won = self.winners.offer(events.identity, events.ts, events.arrival)
        self._reactions = with_room(self._reactions, len(self.winners))
        replaced = self._revert(rows[won])
        new = np.flatnonzero(won & events.live & (events.values[:, 0] > 0))
        reactions = np.zeros(len(new), _REACTION)
        reactions["user"] = self._users.find(events.user[new])
        reactions["author"], reactions["count"] = self._authors.add(events.other[new]), events.values[new, 0]
        self._reactions[rows[new]] = reactions
        self._counters.keep(rows[new], events, new)
        return [*replaced, *self._count(rows[new], 1)]

    def erase(self, users: Keys) -> list[CountChanges]:
        """Take back what these users gave, and what they were given."""
        reactions = self._reactions[: len(self.winners)]
        given = rows_naming(reactions["user"], self._users.find(users))
        return self._revert(np.union1d(given, rows_naming(reactions["author"], self._authors.find(users))))

    def _revert(self, rows: Ints) -> list[CountChanges]:
        changes = self._count(rows[self._reactions["count"][rows] > 0], -1)
        self._reactions["count"][rows] = 0
        return changes

    def _count(self, rows: Ints, sign: int) -> list[CountChanges]:
        reactions = self._reactions[rows]
        self._counters.credit(rows, sign, reactions["user"], {None: reactions["count"]})
        return self._counters.received(rows, sign, self._authors.keys[reactions["author"]], {None: reactions["count"]})
