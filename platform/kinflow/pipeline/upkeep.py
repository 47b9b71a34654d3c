"""Snapshots, purges and the expiry of history: one Ray task at a time, while ingestion goes on."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import ray
from ray.exceptions import RayError

from kinflow.pipeline.plan import Plan
from kinflow.purging import purge
from kinflow.tasks import cancel_task, start_task
from kinflow_features.history.upkeep import expire, has_expired
from kinflow_features.publishing.publisher import Publisher
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.hosts import Pending
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.compaction import compact
from kinflow_streams.journal.journal import Journal
from kinflow_streams.locks import is_in_use

log = logging.getLogger(__name__)

_PUT_OFF_SECONDS = 600  # a snapshot, for a backlog
_LONGEST_RETRY_SECONDS = 600
# A purge restarts any running job, so it waits for one from the first of these shares of its deadline to the second.
_PURGE_IF_NO_JOB, _PURGE_ANYWAY = 0.5, 0.75


class Upkeep:
    def __init__(self, plan: Plan, journal: Journal, cluster: Cluster, publisher: Publisher) -> None:
        self._plan, self._journal, self._cluster, self._publisher = plan, journal, cluster, publisher
        self._history = plan.repository().history
        self._name = ""
        self._next: tuple[threading.Event, Callable[[], None]] | None = None  # it starts once the event is set
        self._task: Pending = None
        self._wanted: list[Future[None]] = []
        self._promised: list[Future[None]] = []
        self._not_before = self._look_at = self._retry_seconds = 0.0
        self._even_in_backlog = time.monotonic() + _PUT_OFF_SECONDS

    @property
    def is_busy(self) -> bool:
        return bool(self._next or self._task or self._wanted)

    def purge_now(self) -> Future[None]:
        """Done once all who are erased by now are gone from every file."""
        self._wanted.append(Future())
        return self._wanted[-1]

    def keep_up(self, has_backlog: bool) -> None:
        if self._task and ray.wait([self._task], timeout=0)[0]:
            self._conclude()
        if not self._task and not self._next:
            self._choose(has_backlog)
        if self._next and self._next[0].is_set():
            self._task, self._next = start_task(self._next[1]), None

    def cancel(self) -> None:
        if self._task:
            cancel_task(self._task)
        self._task = self._next = None

    def _choose(self, has_backlog: bool) -> None:
        now, plan, journal = time.monotonic(), self._plan, self._journal
        if self._wanted or (now > self._not_before and self._is_purge_due()):
            self._promised, self._wanted = self._wanted, []
            journal.note(purge="begins")
            self._after_recording("purge", partial(purge, plan.home, plan.repository(), journal.progress.commit))
        elif now < self._not_before:
            return
        elif (not has_backlog or now > self._even_in_backlog) and journal.needs_snapshot(self._cluster.identities):
            self._name, self._task = "snapshot", start_task(compact, journal.folder)
            self._even_in_backlog = now + _PUT_OFF_SECONDS
        elif now > self._look_at and plan.settings.history.keep_days:
            self._look_at, kept = now + 3600, plan.settings.history.keep_days * clock.DAY
            # A tenth more may gather first, since each expiry writes every id's row again.
            if has_expired(self._history, clock.now() - int(1.1 * kept)):
                self._after_recording("expiry of history", partial(expire, self._history, clock.now() - int(kept)))

    def _after_recording(self, name: str, work: Callable[[], None]) -> None:
        self._name, self._next = name, (self._publisher.barrier(recorded=True), work)

    def _is_purge_due(self) -> bool:
        since = self._journal.progress.unpurged_since
        spent = (clock.now() - since) / (self._plan.settings.erase_within_hours * clock.HOUR) if since else 0
        return spent > _PURGE_ANYWAY or (spent > _PURGE_IF_NO_JOB and not is_in_use(self._plan.home.jobs_lock))

    def _conclude(self) -> None:
        task, promised, self._task, self._promised = self._task, self._promised, None, []
        try:
            ray.get(task)
        except RayError as error:
            failure = KinflowError(f"The {self._name} failed, and is tried again: {getattr(error, 'cause', error)}")
            log.error("%s", failure)
            self._retry_seconds = min(2 * self._retry_seconds + 5, _LONGEST_RETRY_SECONDS)
            self._not_before = time.monotonic() + self._retry_seconds
            for outcome in promised:
                outcome.set_exception(failure)
            return
        self._retry_seconds = 0
        self._journal.refresh()
        if self._name == "purge":
            self._journal.note(purge="ends")
        for outcome in promised:
            outcome.set_result(None)
