"""Compacts the journal in a Ray task, while ingestion goes on."""

import logging
import time
from typing import Any

import ray
from ray.exceptions import RayError

from kinflow.tasks import start_task
from kinflow_streams.journal.compaction import write_snapshot
from kinflow_streams.journal.journal import Journal

log = logging.getLogger(__name__)

_PUT_OFF_SECONDS = 600  # after a failure, and at most that long for a backlog


class Snapshots:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._task: Any = None
        self._not_before, self._even_in_backlog = 0.0, time.monotonic() + _PUT_OFF_SECONDS

    def keep_up(self, has_backlog: bool) -> None:
        if self._task and ray.wait([self._task], timeout=0)[0]:
            self.finish()
        is_allowed = time.monotonic() > max(self._not_before, self._even_in_backlog if has_backlog else 0)
        if not self._task and is_allowed and self._journal.needs_snapshot():
            self._task = start_task(write_snapshot, self._journal.folder)
            self._even_in_backlog = time.monotonic() + _PUT_OFF_SECONDS

    def finish(self) -> None:
        """Wait for the snapshot being written, if there is one, and remove what it makes obsolete."""
        task, self._task = self._task, None
        if not task:
            return
        try:
            ray.get(task)
        except RayError as error:
            log.error("A snapshot failed, and the journal stays as it is: %s", getattr(error, "cause", error))
            self._not_before = time.monotonic() + _PUT_OFF_SECONDS
            return
        self._journal.refresh()
        self._journal.prune()

    def cancel(self) -> None:
        if self._task:
            ray.cancel(self._task, force=True)
