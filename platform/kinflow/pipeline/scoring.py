"""Decides when the shards bring their scores up to date, and how much of a model's work they do at a time."""

import time

from kinflow_features.sharding.cluster import USERS_WHEN_IDLE, Cluster

_IDLE_SECONDS = 1.0
_LEAST_BACKLOG_SECONDS, _BACKLOG_WORK_PER_PASS = 15, 12
_USERS_BESIDE_TRAFFIC, _USERS_PER_EVENT = 4000, 2
_LEAST_WIDE_EVENTS = 50_000
_WIDE_SHARE = 0.05  # of the identities: a backlog of this many events has touched nearly everyone


class ScorePacing:
    """A pass follows each epoch. In a backlog, one pass serves many epochs; when idle, exact ones settle all."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._is_behind = self._is_inexact = False
        self._events = self._backlog_events = 0
        self._idle_from = 0.0
        self._next_backlog_pass = time.monotonic() + _LEAST_BACKLOG_SECONDS

    def note_change(self, events: int) -> None:
        self._is_behind = self._is_inexact = True
        self._events, self._idle_from = self._events + events, time.monotonic() + _IDLE_SECONDS

    def keep_up(self, has_backlog: bool) -> bool:
        """True if it ran a pass."""
        started = time.monotonic()
        if has_backlog and started < self._next_backlog_pass:
            return False
        events, self._events = self._events, 0
        is_wide = self._backlog_events + events > max(_WIDE_SHARE * self._cluster.identities, _LEAST_WIDE_EVENTS)
        if is_wide and not has_backlog:
            self._idle_from = started  # an exact pass costs no more than a rough one, and rows are then written once
        self._backlog_events = (self._backlog_events + events) * has_backlog
        is_idle = not has_backlog and started >= self._idle_from
        if is_due := self._is_behind or self._cluster.is_switching or (is_idle and self._is_inexact):
            most = USERS_WHEN_IDLE if is_idle else _USERS_BESIDE_TRAFFIC + _USERS_PER_EVENT * events
            self._is_behind = self._cluster.spread(is_idle, most)
            self._is_inexact = self._is_behind or not is_idle
        pause = max(_BACKLOG_WORK_PER_PASS * (time.monotonic() - started), _LEAST_BACKLOG_SECONDS)
        self._next_backlog_pass = time.monotonic() + pause
        return is_due

    def settle(self) -> bool:
        """True if it ran a pass."""
        if is_due := self._is_inexact or self._cluster.is_switching:
            self._cluster.settle()
        self._is_behind = self._is_inexact = False
        self._events = self._backlog_events = 0
        return is_due
