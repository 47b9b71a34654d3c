"""Decides when the shards bring their scores up to date."""

import time

from kinflow_features.sharding.cluster import Cluster

_IDLE_SECONDS = 1.0
_BACKLOG_WORK_PER_PASS = 6


class ScorePacing:
    """A pass follows each epoch. In a backlog, one pass serves several epochs; when idle, an exact one settles all."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._is_behind = self._is_inexact = False
        self._last_event = self._next_backlog_pass = 0.0

    def note_change(self) -> None:
        self._is_behind = self._is_inexact = True
        self._last_event = time.monotonic()

    def keep_up(self, has_backlog: bool) -> bool:
        """True if it ran a pass."""
        started = time.monotonic()
        if self._is_behind and (not has_backlog or started > self._next_backlog_pass):
            self._cluster.spread(exact=False)
            self._is_behind = False
            self._next_backlog_pass = time.monotonic() + _BACKLOG_WORK_PER_PASS * (time.monotonic() - started)
            return True
        return not has_backlog and started > self._last_event + _IDLE_SECONDS and self.settle()

    def settle(self) -> bool:
        """True if it ran a pass."""
        if not self._is_inexact:
            return False
        self._cluster.spread(exact=True)
        self._is_behind = self._is_inexact = False
        return True
