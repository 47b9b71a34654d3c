"""One shard: its part of the network, its scores, and its rows waiting to be published."""

from collections.abc import Sequence

import numpy as np

from kinflow_features.feeds import charts
from kinflow_features.feeds.feed import Recalled
from kinflow_features.feeds.outbox import Outbox, Waiting
from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.scores.spreading import Round, Spreading, WorkLeft
from kinflow_features.serving import views
from kinflow_features.state.hashtags import Hashtags
from kinflow_features.state.messages import Batch, Effect, split_effect
from kinflow_features.state.network import Network
from kinflow_features.structures.names import Named
from kinflow_streams import clock
from kinflow_streams.arrays import Keys


class Shard:
    """A method that returns a list returns a message for each shard. `Cluster` makes the calls in the right order."""

    def __init__(self, index: int, shards: int, options: FeatureOptions, now: int) -> None:
        self._shards, self._options, self._now = shards, options, now
        self.network = Network(Hashtags(index, shards, options.trend_half_life), now, options.own)
        self.spreading = Spreading(self.network.users, self.network.graph, shards, len(options.propagations))
        self._outbox = Outbox(self.network, self.spreading, options)
        self._serving = self._coming = Models()

    def apply(self, first_arrivals: Sequence[int], *batches: Batch) -> list[list[Effect]]:
        effects = list(self.network.erase(np.concatenate([batch.erased for batch in batches])))
        for batch, first_arrival in zip(batches, first_arrivals, strict=True):
            effects += self.network.apply(batch, first_arrival)
        parts = [list(split_effect(effect, self._shards)) for effect in effects if len(effect[0])]
        return [[part[shard] for part in parts if len(part[shard][0])] for shard in range(self._shards)]

    def absorb(self, *messages: list[Effect]) -> int:
        """Returns the number of identities that this shard now knows."""
        for effects in messages:
            for effect in effects:
                self.network.absorb(effect)
        changes = self.network.take_changes()
        self.spreading.note(changes.relinked, changes.redeclared)
        self._outbox.note(changes)
        return sum(map(len, self.network.contests))

    def begin_pass(self, exact: bool, most: int | None) -> list[Round]:
        self.spreading.begin(exact, most)
        return self.spreading.send(0)

    def relay(self, step: int, *messages: Round) -> list[Round]:
        self.spreading.receive(step, messages)
        return self.spreading.send(step + 1)

    def end_pass(self, step: int, *messages: Round) -> WorkLeft:
        self.spreading.receive(step, messages)
        touched, left = self.spreading.end(), self.spreading.work_left()
        self._outbox.note_pass(touched, self.spreading.is_exact, left.is_behind)
        return left

    def prepare(self, models: Models) -> int:
        """Begin to fill these models' sums, beside those of the serving ones. Returns the steps of a pass."""
        self._coming = models.following(self._serving)
        self.spreading.use([*self._options.propagations, *self._serving.signals, *self._coming.signals])
        self.spreading.open_step()
        return self.spreading.steps

    def open_step(self) -> None:
        self.spreading.open_step()

    def switch(self) -> int:
        """Serve the prepared models. Returns the steps of a pass."""
        self._serving = self._coming
        self._outbox.use(self._serving)
        self.spreading.use([*self._options.propagations, *self._serving.signals])
        return self.spreading.steps

    def advance(self, now: int) -> None:
        """Ages move on and trends fade, with or without events."""
        self.network.redeclared.add(self.network.users.advance(now))
        self._outbox.note_fading(self._now, now)
        self._now = now
        self.absorb()

    def adopt(self, entity: str, ids: Named, history_of: str | None = None) -> None:
        """Learn of ids that the store or a view's history holds, so that those with nothing behind them are removed."""
        rows = self.network.add_users(ids) if entity == views.USER else self.network.hashtags.names.add(ids)
        if history_of:
            self.network.hashtags.reserve()
            self._outbox.adopt_history(history_of, rows)

    def republish(self) -> None:
        self._outbox.republish()

    def note_loaded(self, is_published: bool) -> None:
        self._outbox.note_loaded(is_published)

    def waiting(self) -> Waiting:
        return self._outbox.waiting()

    def drain(self, most: int, now: int | None = None) -> tuple[views.Update, ...]:
        return self._outbox.drain(most, now or clock.now())

    def drain_stale(self, most: int, now: int | None = None) -> tuple[views.Update, ...]:
        return self._outbox.drain_stale(most, now or clock.now())

    def begin_recording(self) -> None:
        self._outbox.begin_recording()

    def recall(self, most: int) -> Recalled | None:
        return self._outbox.recall(most, clock.now())

    def leaders(self, now: int | None = None) -> charts.Leaders:
        return charts.leaders(self.network.hashtags, now or clock.now())

    def erased(self) -> Keys:
        return self.network.erased.keys

    def undated_losers(self) -> int:
        return sum(winners.undated_losers for winners in self.network.contests)
