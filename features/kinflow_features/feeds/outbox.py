"""All of one shard's feeds, and which of them each kind of change makes dirty."""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from kinflow_features.feeds.count_feeds import ActivityFeed, GraphFeed, HashtagFeed, UserTagsFeed
from kinflow_features.feeds.feed import Feed, Recalled
from kinflow_features.feeds.own_feeds import CounterFeed, LabelFeed
from kinflow_features.feeds.queues import Queues
from kinflow_features.feeds.score_feeds import DemographicsFeed, PropagationFeed
from kinflow_features.feeds.table_feed import TableFeed
from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.scores.signal import Signal
from kinflow_features.scores.spreading import Spreading
from kinflow_features.serving import views
from kinflow_features.state.network import Changes, Network
from kinflow_features.structures.row_queue import RowQueue
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Ints, Mask, Rows


class Waiting(NamedTuple):
    """In the longest queue of each sort."""

    dirty_rows: int
    stale_rows: int


class Outbox:
    def __init__(self, network: Network, spreading: Spreading, options: FeatureOptions) -> None:
        self._network, self._signal = network, options.propagation
        users, hashtags = network.users, network.hashtags
        self._graph, self._activity, self._user_tags = GraphFeed(network), ActivityFeed(network), UserTagsFeed(network)
        self._propagation = PropagationFeed(network, spreading, options.propagation)
        self._demographics = DemographicsFeed(network, spreading, options.max_p_minor)
        self._hashtags = HashtagFeed(hashtags)
        self._user_vectors = TableFeed(views.USER_EMBEDDING, users.names, self._is_linked_and_willing)
        self._paradox = TableFeed(views.USER_PARADOX, users.names, network.graph.has_links)
        self._tag_vectors = TableFeed(views.HASHTAG_EMBEDDING, hashtags.names, lambda rows: hashtags.posts[rows] > 0)
        self._tables = [self._user_vectors, self._paradox, self._tag_vectors]
        self._feeds: list[Feed] = [self._graph, self._activity, self._user_tags, self._hashtags]
        self._feeds += [self._propagation, self._demographics, *self._tables]
        self._counters = [CounterFeed(users, totals) for totals in network.activity.own]
        labels = zip(options.own.labels, options.propagations[1:], strict=True)
        self._labels = [LabelFeed(users, spreading, label, signal) for label, signal in labels]
        self._feeds += [*self._counters, *self._labels]
        self._dirty, self._stale = (Queues(self._feeds, attrgetter(lane)) for lane in ("dirty", "stale"))
        self._erased = RowQueue()
        self._relinked = RowQueue()  # since the last pass
        self._is_settled = False  # then a stale row will not change again, and may share a dirty one's write

    def note(self, changes: Changes) -> None:
        self._is_settled = False
        for links in changes.relinked:
            self._graph.dirty.add(links.rows)
            self._relinked.add(links.rows)
        self._erased.add(changes.redeclared[self._is_erased(changes.redeclared)])
        self._activity.dirty.add(changes.active)
        self._user_tags.dirty.add(changes.retagged)
        self._propagation.dirty.add(changes.redeclared)
        self._demographics.dirty.add(changes.redeclared)
        self._user_vectors.recheck(changes.redeclared)
        if self._demographics.model:  # activity decides only whether a user without links has a row
            self._demographics.dirty.add(changes.active[~self._network.graph.has_links(changes.active)])
        self._hashtags.dirty.add(changes.tags)
        self._tag_vectors.recheck(changes.tags)
        for counter in self._counters:
            counter.dirty.add(counter.totals.changed.take())
        for label in self._labels:
            label.dirty.add(changes.redeclared)

    def note_pass(self, touched: Mapping[Signal, Rows], exact: bool, is_behind: bool) -> None:
        self._is_settled = exact and not is_behind
        model, relinked = self._demographics.model, self._relinked.take()
        self._user_vectors.recheck(relinked)
        self._paradox.recheck(relinked)
        if model:
            # An exact pass may be the first of several.
            (self._demographics.stale if exact else self._demographics.dirty).add(relinked)
            for signal in model.signals:
                self._demographics.stale.add(touched[signal])
        self._propagation.set_exact(exact)
        self._propagation.note_touched(touched[self._signal])
        self._demographics.set_exact(exact)
        for label in self._labels:
            label.set_exact(exact)
            label.note_touched(touched[label.signal])

    def note_fading(self, before: int, now: int) -> None:
        self._hashtags.stale.add(self._network.hashtags.fading(before))
        for counter in self._counters:
            counter.stale.add(counter.totals.faded(before, now))

    def use(self, models: Models) -> None:
        model, before, users = models.demographics, self._demographics.model, self._rows_of(views.USER)
        self._demographics.model = model
        if (model and model.version) != (before and before.version):
            self._demographics.republish(users)
        elif model:  # the same model may have fresher inputs
            self._demographics.stale.add(users)
        for feed in self._tables:
            feed.use(*models.tables.get(feed.view.name, ("", Table.empty())), self._rows_of(feed.view.entity))

    def republish(self) -> None:
        for feed in self._feeds:
            feed.republish(self._rows_of(feed.view.entity))
        self._erased.add(np.flatnonzero(self._is_erased(self._rows_of(views.USER))))

    def note_loaded(self, is_published: bool) -> None:
        """What the journal's replay has changed is no news, and must not hold any up."""
        for feed, rows in self._dirty.take():
            feed.stale.add(rows)
        if is_published:
            list(self._stale.take())
            for feed in self._feeds:
                feed.assume_published()
                feed.note_in_history(self._existing(feed.view.entity))

    def waiting(self) -> Waiting:
        return Waiting(max(len(self._erased), self._dirty.longest()), self._stale.longest())

    def drain(self, most: int, now: int) -> tuple[views.Update, ...]:
        """The dirty rows of up to `most` users and tags, with their current values. Erased users do not wait."""
        updates = [feed.publish(rows, now) for feed, rows in self._dirty.take(most, with_stale=self._is_settled)]
        if len(erased := self._erased.take()):
            updates += [feed.publish(erased, now) for feed in self._feeds if feed.view.entity == views.USER]
        return tuple(updates)

    def drain_stale(self, most: int, now: int) -> tuple[views.Update, ...]:
        return tuple(feed.publish(rows, now) for feed, rows in self._stale.take(most))

    def adopt_history(self, view: str, rows: Ints) -> None:
        for feed in self._feeds:
            if feed.view.name == view:
                feed.note_in_history(rows)
                feed.unrecorded.add(rows)

    def begin_recording(self) -> None:
        for feed in self._feeds:
            feed.recording.add(np.sort(feed.unrecorded.take()))

    def recall(self, most: int, now: int) -> Recalled | None:
        """Up to `most` rows of one view, until this round has none left."""
        return next((feed.recall(most, now, self._relinked) for feed in self._feeds if len(feed.recording)), None)

    def _existing(self, entity: str) -> Ints:
        rows = self._rows_of(entity)
        return rows[~self._is_erased(rows) if entity == views.USER else self._network.hashtags.posts[rows] > 0]

    def _is_erased(self, rows: Ints) -> Mask:
        return self._network.erased.has(self._network.users.names.keys[rows])

    def _rows_of(self, entity: str) -> Ints:
        return np.arange(len(self._network.users)) if entity == views.USER else self._network.hashtags.owned()

    def _is_linked_and_willing(self, rows: Ints) -> Mask:
        return np.asarray(self._network.graph.has_links(rows) & ~self._network.users.declared["opted_out"][rows])
