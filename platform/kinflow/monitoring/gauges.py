"""Figures that need a memory of what came before."""

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import islice

from kinflow_streams import clock, stopwatch
from kinflow_streams.journal.records import Commit

_RATE_SECONDS = 10  # longer than an epoch of a backlog
_PUBLISHING = "publish"  # the one stage that has a thread of its own


class Freshness:
    """The age of the oldest commit of events that is not in the store yet."""

    def __init__(self) -> None:
        self._published_until = clock.now()
        self._oldest: int | None = None  # kept here, since a snapshot may take its commit out of the tail

    def update(self, tail: Sequence[Commit], published_until: int) -> None:
        self._published_until = max(self._published_until, published_until)
        if not self._oldest or self._oldest < self._published_until:
            later = islice(tail, bisect_left(tail, self._published_until, key=lambda commit: commit.at), None)
            self._oldest = next((commit.at for commit in later if commit.segments), None)

    @property
    def seconds(self) -> float:
        return max(0, clock.now() - self._oldest) / clock.SECOND if self._oldest else 0.0


class Rate:
    def __init__(self) -> None:
        self._totals: deque[tuple[float, int]] = deque(maxlen=_RATE_SECONDS + 1)

    def per_second(self, total: int) -> float:
        """Given the total once a second."""
        self._totals.append((now := time.monotonic(), total))
        then, before = self._totals[0]
        return max(0, total - before) / (now - then) if now > then else 0.0


class Outages:
    def __init__(self) -> None:
        self._since: dict[str, float] = {}

    def seconds(self, is_away: Mapping[str, bool]) -> dict[str, float]:
        now = time.monotonic()
        self._since = {name: self._since.get(name, now - 0.001) for name, away in is_away.items() if away}
        return {name: now - self._since.get(name, now) for name in is_away}


class Stall:
    """The coordinator gets on when it ends a round or a stage. The publisher may also wait for a store that is away."""

    def __init__(self) -> None:
        self._beat_at = self._excused_at = time.monotonic()

    def beat(self) -> None:
        self._beat_at = time.monotonic()

    def seconds(self, is_store_away: bool) -> float:
        now = time.monotonic()
        self._excused_at = now if is_store_away else self._excused_at
        ends = [at for stage, at in stopwatch.ended_at.copy().items() if stage != _PUBLISHING]
        publishing_since = max(stopwatch.began_at.get(_PUBLISHING, now), self._excused_at)
        return max(0.0, now - min(max([self._beat_at, *ends]), publishing_since))
