"""Writes one share of the rows. With a server and several shards, each shard has a writer in an actor of its own."""

import uuid
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kinflow_features.feeds.feed import Recalled
from kinflow_features.history.parts import History, NewParts
from kinflow_features.serving.views import HASHTAG_STATS, Update
from kinflow_features.stores.online_store import OnlineStore
from kinflow_streams import clock


class Written(NamedTuple):
    any_rows: bool = False
    any_tags: bool = False
    is_intact: bool = True  # the store had lost nothing that this writer gave it


class Writer:
    """Every write replaces the marker in its slot. If it finds any but the last one there, the store has lost rows."""

    def __init__(self, open_store: Callable[[], OnlineStore], slot: int, history: History) -> None:
        self._store, self._slot, self._parts = open_store(), str(slot), NewParts(history)
        self._marker: bytes | None = None

    def write(self, updates: Sequence[Update]) -> Written:
        if not any(len(update.rows) + len(update.removed) for update in updates):
            return Written()
        # The marker of a write that failed counts as a loss too: that write may have replaced the sign of one.
        marker = uuid.uuid4().bytes
        found = self._store.write(updates, clock.now(), marker, self._slot)
        is_intact, self._marker = self._marker is None or found == self._marker, marker
        return Written(True, any(update.view == HASHTAG_STATS.name for update in updates), is_intact)

    def check(self) -> Written:
        is_intact = self._marker is None or self._store.read_marker(self._slot) == self._marker
        if not is_intact:
            self._marker = None
        return Written(is_intact=is_intact)

    def record(self, recalled: Recalled | None) -> Written:
        if not recalled:
            return Written()
        written = self.write([recalled.for_store] if recalled.for_store else [])
        self._parts.add(recalled.for_history, clock.now())
        return written._replace(any_rows=True)

    def seal(self) -> Written:
        self._parts.seal()
        return Written()
