"""One shard's part of the network, and how events change it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kinflow_features.own import NO_OWN, Own
from kinflow_features.state.activity import Activity
from kinflow_features.state.follow_ids import FollowIds
from kinflow_features.state.graph import Graph, Relinked
from kinflow_features.state.hashtags import Hashtags
from kinflow_features.state.messages import Batch, CountChanges, Effect, Events, LinkChanges, select
from kinflow_features.state.posts import Posts
from kinflow_features.state.reactions import Reactions
from kinflow_features.state.users import Users
from kinflow_features.structures.names import Named
from kinflow_features.structures.row_queue import RowQueue
from kinflow_streams.arrays import Keys, Rows
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.winners import Winners


class Changes(NamedTuple):
    """Rows that have changed, by cause."""

    relinked: list[Relinked]
    redeclared: Rows
    active: Rows
    retagged: Rows
    tags: Rows


class Network:
    """The acting user's shard alone decides which event wins. It tells the other shards concerned by effects."""

    def __init__(self, hashtags: Hashtags, now: int, own: Own = NO_OWN) -> None:
        self.users, self.activity, self.hashtags = Users(now, len(own.labels)), Activity(own.counters), hashtags
        names = self.users.names
        self.graph = Graph(names)
        self.posts = Posts(names, hashtags.names, self.activity)
        self._follow_ids = FollowIds()
        counted = dict.fromkeys(counter.kind for _, counter in self.activity.declared if counter.kind != Kind.POST)
        self._reactions = {kind: Reactions(kind, names, self.activity) for kind in counted}
        self.erased = KeyIndex()
        self._relinked: list[Relinked] = []
        self.redeclared = RowQueue()

    @property
    def contests(self) -> list[Winners]:
        reactions = (reactions.winners for kind, reactions in self._reactions.items() if kind != Kind.FOLLOW)
        return [self.users.winners, self.graph.winners, self.posts.winners, *reactions]

    def add_users(self, users: Named) -> Rows:
        known = len(self.users)
        rows = self.users.add(users)
        # A replay or the store may name a user after their erasure, and a model may still know their text.
        new = np.arange(known, len(self.users), dtype=np.int32)
        self.users.erase(new[self.erased.has(self.users.names.keys[new])])
        self.graph.reserve(len(self.users))
        self.activity.reserve(len(self.users))
        return rows

    def erase(self, users: Keys) -> Iterator[Effect]:
        """Every shard must be told, before any of them applies the epoch's other events."""
        users = np.unique(users[~self.erased.has(users)])
        if not len(users):
            return
        self.erased.add(users)
        rows = self.users.names.find(users)
        rows = rows[rows >= 0]
        self.users.erase(rows)
        self.redeclared.add(rows)
        yield self._link(*self.graph.sever(rows))
        yield self.posts.erase(rows)
        for reactions in self._reactions.values():
            yield from reactions.erase(users)

    def apply(self, batch: Batch, first_arrival: int) -> Iterator[Effect]:
        self.add_users(batch.users)
        if batch.earliest_post is not None:
            self.hashtags.began = min(self.hashtags.began, batch.earliest_post)
        for kind, events in batch.events.items():
            events, tag_lists = events._replace(arrival=events.arrival + first_arrival), batch.tag_lists
            if len(self.erased):
                kept = np.flatnonzero(~self.erased.has(events.user))
                events = select(events._replace(live=events.live & ~self.erased.has(events.other)), kept)
                tag_lists = tag_lists.take(kept) if kind == Kind.POST else tag_lists
            match kind:
                case Kind.FOLLOW:
                    yield from self._follow(events)
                case Kind.FOLLOW_ID:
                    yield from self._follow(self._follow_ids.name(events))
                case Kind.UNFOLLOW_ID:
                    yield from self._follow(self._follow_ids.unfollow(events))
                case Kind.POST:
                    yield from self.posts.update(events, tag_lists)
                case Kind.LIKE | Kind.COMMENT | Kind.OWN_EVENT:
                    yield from self._reactions[kind].update(events)
                case Kind.GENDER | Kind.AGE | Kind.OPT_OUT | Kind.OWN_LABEL:
                    self.redeclared.add(self.users.declare(kind, events))

    def absorb(self, effect: Effect) -> None:
        if isinstance(effect, LinkChanges):
            self._relinked.append(self.graph.relink(effect))
        elif isinstance(effect, CountChanges):
            if len(rows := self.users.names.find(effect.user)):
                self.activity.add(rows, int(effect.measure[0]), effect.amount, effect.ts, int(effect.sign[0]))
        else:
            self.hashtags.update(effect)

    def take_changes(self) -> Changes:
        relinked, self._relinked = self._relinked, []
        queues = (self.redeclared, self.activity.changed, self.posts.retagged, self.hashtags.changed)
        return Changes(relinked, *(queue.take() for queue in queues))

    def _follow(self, events: Events) -> Iterator[Effect]:
        yield self._link(*self.graph.follow(events))
        if Kind.FOLLOW in self._reactions:
            counts = np.ones(len(events.user), np.int64)
            yield from self._reactions[Kind.FOLLOW].update(
                events._replace(values=np.column_stack([counts, events.values]))
            )

    def _link(self, done: list[Relinked], elsewhere: LinkChanges) -> LinkChanges:
        self._relinked += done
        return elsewhere
