"""The posts of a shard's users, kept so that an edit or a delete can take back exactly what a post added."""

import numpy as np

from kinflow_features.state.activity import Activity, Measure
from kinflow_features.state.counters import Counters
from kinflow_features.state.messages import Events, PostChanges, TagLists
from kinflow_features.structures.names import Names
from kinflow_features.structures.row_queue import RowQueue
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_streams.arrays import Ints, Rows, offsets_of, rows_naming, spans, with_room
from kinflow_streams.kinds import Kind
from kinflow_streams.winners import Winners

_POST = np.dtype(
    [
        ("ts", np.int64),
        ("first_tag", np.int64),
        ("user", np.int32),
        ("likes", np.int32),
        ("comments", np.int32),
        ("tags", np.int16),
        ("live", bool),
    ],
    align=True,
)


class Posts:
    def __init__(self, users: Names, tags: Names, activity: Activity) -> None:
        self._users, self._tags, self._activity = users, tags, activity
        self._counters = Counters(Kind.POST, activity)
        self.winners = Winners()
        self.tags_of_user = SparseRows()  # how many of a user's posts have each tag
        self.retagged = RowQueue()  # the users for whom that has changed
        self._posts = np.zeros(0, _POST)
        self._uses = np.zeros(0, np.int32)  # all posts' tags, end to end
        self._use_count = 0

    def update(self, events: Events, tag_lists: TagLists) -> list[PostChanges]:
        rows, won = self.winners.offer(events.identity, events.ts, events.arrival)
        self._posts = with_room(self._posts, len(self.winners))
        replaced = self._count(rows[won & self._posts["live"][rows]], -1)
        new = np.flatnonzero(won & events.live)
        tag_lists = tag_lists.take(new)
        posts = np.zeros(len(new), _POST)
        posts["ts"], posts["user"] = events.ts[new], self._users.find(events.user[new])
        posts["likes"], posts["comments"] = events.values[new, :2].T
        self._counters.keep(rows[new], events, new)
        # An edit or a duplicate takes the old version's place if it fits.
        old, lengths = self._posts[rows[new]], tag_lists.lengths
        ends = self._use_count + offsets_of(lengths * (lengths > old["tags"]))
        posts["tags"], posts["first_tag"] = lengths, np.where(lengths > old["tags"], ends[:-1], old["first_tag"])
        self._posts[rows[new]], self._use_count = posts, int(ends[-1])
        self._uses = with_room(self._uses, self._use_count)
        self._uses[spans(posts["first_tag"], lengths)] = self._tags.add(tag_lists.tags)
        return [replaced, self._count(rows[new], 1)]

    def erase(self, users: Rows) -> PostChanges:
        """By a scan: erasures are rare, and an index would cost every post time and memory."""
        rows = rows_naming(self._posts["user"][: len(self.winners)], users)
        return self._count(rows[self._posts["live"][rows]], -1)

    def _count(self, rows: Ints, sign: int) -> PostChanges:
        """Make these posts count, or with a negative sign stop counting."""
        self._posts["live"][rows] = sign > 0
        posts = self._posts[rows]
        users, lengths, signs = posts["user"], posts["tags"].astype(np.int64), np.full(len(rows), sign)
        tags, user_of_use = self._uses[spans(posts["first_tag"], lengths)], np.repeat(users, lengths)
        before, after = self.tags_of_user.add(user_of_use, tags, sign)
        self.retagged.add(user_of_use)
        first_or_last = np.sign(after) - np.sign(before)
        self._activity.add(user_of_use, Measure.UNIQUE_HASHTAGS, first_or_last)
        numbers = {None: np.abs(signs), "tags": lengths, "likes": posts["likes"], "comments": posts["comments"]}
        self._counters.credit(rows, sign, users, numbers)
        return PostChanges(signs, posts["ts"].copy(), TagLists(lengths, self._tags.take(tags)), first_or_last)
