"""What shards receive. Messages carry keys: row numbers never leave a shard."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kinflow_features.structures.names import Named
from kinflow_streams.arrays import Array, Ints, Keys, Mask, offsets_of, spans
from kinflow_streams.keys import shard_of
from kinflow_streams.kinds import Kind


class Events(NamedTuple):
    """Events of one kind, sent to the acting user's shard."""

    user: Keys
    other: Keys
    identity: Keys
    live: Mask
    ts: Array
    arrival: Array
    # A post's likes and comments; a reaction's count; a gender; an age and its date; or, for a follow's id, the
    # identity that an unfollow naming it has. Then the amount for each own counter. An own label has its class and its
    # number.
    values: Array


class TagLists(NamedTuple):
    """Each post's tags, end to end."""

    lengths: Ints
    tags: Named

    def uses_of(self, posts: Ints) -> Ints:
        return spans(offsets_of(self.lengths)[posts], self.lengths[posts])

    def take(self, posts: Ints) -> "TagLists":
        return TagLists(self.lengths[posts], self.tags.take(self.uses_of(posts)))


class Batch(NamedTuple):
    """One shard's part of a journal segment."""

    users: Named  # every user of this shard that the segment names
    erased: Keys  # of every shard
    earliest_post: int | None  # likewise
    events: dict[Kind, Events]
    tag_lists: TagLists  # one for each event of kind POST


class LinkChanges(NamedTuple):
    user: Keys
    other: Keys
    bits: Ints  # as `SparseRows.switch` takes them


class CountChanges(NamedTuple):
    """All of one measure, and of one sign: -1 if the events no longer count."""

    user: Keys
    measure: Ints
    amount: Ints
    ts: Array  # of no width, unless the measure decays
    sign: Ints


class PostChanges(NamedTuple):
    sign: Ints  # 1 for a post that now counts, -1 for one that no longer does
    ts: Array
    tag_lists: TagLists
    author_changes: Ints  # for each use of a tag: 1 if it is its author's first, -1 if it was their last


class SumChanges(NamedTuple):
    user: Keys
    amounts: Array


Effect = LinkChanges | CountChanges | PostChanges
_Columns = TypeVar("_Columns", Events, LinkChanges, CountChanges, SumChanges)


def select(columns: _Columns, rows: Ints | Mask) -> _Columns:
    selected: list[Any] = [column[rows] for column in columns]
    return type(columns)(*selected)


def split_by_user(columns: _Columns, shards: int) -> list[_Columns]:
    if shards == 1:
        return [columns]
    owners = shard_of(columns.user, shards)
    return [select(columns, np.flatnonzero(owners == shard)) for shard in range(shards)]


def split_effect(effect: Effect, shards: int) -> Iterator[Effect]:
    if not isinstance(effect, PostChanges):
        yield from split_by_user(effect, shards)  # type: ignore[type-var]
        return
    lists = effect.tag_lists
    owners, post_of_use = shard_of(lists.tags.keys, shards), np.repeat(np.arange(len(effect.sign)), lists.lengths)
    for shard in range(shards):
        posts = np.flatnonzero(np.bincount(post_of_use[owners == shard]))
        yield PostChanges(
            effect.sign[posts], effect.ts[posts], lists.take(posts), effect.author_changes[lists.uses_of(posts)]
        )
