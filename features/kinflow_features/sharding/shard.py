"""One shard: its part of the network, its scores, and its rows waiting to be published."""

from collections.abc import Sequence

import numpy as np

from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.scores.spreading import Round, Spreading
from kinflow_features.serving import views
from kinflow_features.serving.count_feeds import ActivityFeed, GraphFeed, HashtagFeed
from kinflow_features.serving.embedding_feed import EmbeddingFeed
from kinflow_features.serving.feeds import Feed
from kinflow_features.serving.score_feeds import DemographicsFeed, PropagationFeed
from kinflow_features.state.hashtags import Hashtags
from kinflow_features.state.messages import Batch, Effect, split_effect
from kinflow_features.state.network import Network
from kinflow_features.structures.names import Named
from kinflow_streams.arrays import Ints, Keys


class Shard:
    """A method that returns a list returns a message for each shard. `Cluster` makes the calls in the right order."""

    def __init__(self, index: int, shards: int, options: FeatureOptions, now: int) -> None:
        self._shards, self._options, self._now = shards, options, now
        hashtags = Hashtags(index, shards, options.trend_half_life)
        self.network = network = Network(hashtags, now)
        self.spreading = Spreading(network.users, network.graph, shards)
        self._graph, self._activity, self._hashtags = GraphFeed(network), ActivityFeed(network), HashtagFeed(hashtags)
        self._propagation = PropagationFeed(network, self.spreading, options.propagation)
        self._demographics = DemographicsFeed(network, self.spreading, options.max_p_minor)
        self._tag_vectors = EmbeddingFeed(
            views.HASHTAG_EMBEDDING, hashtags.names, lambda rows: hashtags.posts[rows] > 0
        )
        self._feeds: list[Feed] = [
            self._graph, self._activity, self._propagation, self._demographics, self._hashtags, self._tag_vectors,
        ]  # fmt: skip

    def apply(self, first_arrivals: Sequence[int], *batches: Batch) -> list[list[Effect]]:
        effects = list(self.network.erase(np.concatenate([batch.erased for batch in batches])))
        for batch, first_arrival in zip(batches, first_arrivals, strict=True):
            effects += self.network.apply(batch, first_arrival)
        parts = [list(split_effect(effect, self._shards)) for effect in effects if len(effect[0])]
        return [[part[shard] for part in parts if len(part[shard][0])] for shard in range(self._shards)]

    def absorb(self, *messages: list[Effect]) -> None:
        for effects in messages:
            for effect in effects:
                self.network.absorb(effect)
        self._note_changes()

    def begin_pass(self, exact: bool) -> list[Round]:
        self.spreading.begin(exact)
        self._propagation.set_exact(exact)
        self._demographics.set_exact(exact)
        return self.spreading.send(0)

    def relay(self, step: int, *messages: Round) -> list[Round]:
        self.spreading.receive(step, messages)
        return self.spreading.send(step + 1)

    def end_pass(self, step: int, *messages: Round) -> None:
        self.spreading.receive(step, messages)
        model = self._demographics.model
        for signal, rows in self.spreading.end().items():
            if signal == self._options.propagation:
                self._propagation.dirty.add(rows)
            if model and signal in model.signals:
                self._demographics.dirty.add(rows)

    def use(self, models: Models) -> int:
        """Start scoring, or switch models. Returns the steps that a pass now takes."""
        model, embedding = models.demographics, models.hashtag_embedding
        self.spreading.use([self._options.propagation, *(model.signals if model else [])])
        if (model and model.version) != (self._demographics.model and self._demographics.model.version):
            self._demographics.model = model
            self._demographics.republish(self._rows_of(views.USER))
        if (embedding.version if embedding else "") != self._tag_vectors.embedding.version:
            self._tag_vectors.use(embedding)
            self._tag_vectors.republish(self._rows_of(views.HASHTAG))
        return self.spreading.steps

    def advance(self, now: int) -> None:
        """Ages move on and trends fade, with or without events."""
        self.network.redeclared.add(self.network.users.advance(now))
        tags = self._rows_of(views.HASHTAG)
        self._hashtags.dirty.add(tags[self.network.hashtags.trend.get(tags, self._now) > 0])
        self._now = now
        self._note_changes()

    def adopt(self, entity: str, ids: Named) -> None:
        """Learn of ids that the store holds, so that `republish` removes those with nothing behind them."""
        if entity == views.USER:
            self.network.add_users(ids)
        else:
            self.network.hashtags.names.add(ids)

    def republish(self) -> None:
        for feed in self._feeds:
            feed.republish(self._rows_of(feed.view.entity))

    def assume_published(self) -> None:
        for feed in self._feeds:
            feed.assume_published()

    def longest_queue(self) -> int:
        return max(len(feed.dirty) for feed in self._feeds)

    def drain(self, most: int) -> tuple[views.Update, ...]:
        """Up to `most` dirty rows of each view, with their current values."""
        return tuple(feed.drain(most) for feed in self._feeds if len(feed.dirty))

    def erased(self) -> Keys:
        return self.network.erased.keys

    def undated_losers(self) -> int:
        return self.network.undated_losers

    def _rows_of(self, entity: str) -> Ints:
        return np.arange(len(self.network.users)) if entity == views.USER else self.network.hashtags.owned()

    def _note_changes(self) -> None:
        network = self.network
        redeclared, active, tags = (
            network.redeclared.take(),
            network.activity.changed.take(),
            network.hashtags.changed.take(),
        )
        relinked, network.relinked = network.relinked, []
        self.spreading.note(relinked, redeclared)
        for links in relinked:
            self._graph.dirty.add(links.rows)
        self._activity.dirty.add(active)
        self._propagation.dirty.add(redeclared)
        self._demographics.dirty.add(redeclared)
        if self._demographics.model:
            self._demographics.dirty.add(active)
        self._hashtags.dirty.add(tags)
        self._tag_vectors.recheck(tags)
