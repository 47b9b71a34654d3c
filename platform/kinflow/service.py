"""`kinflow run`: holds the home for as long as it streams."""

import logging
import time
from contextlib import nullcontext
from typing import IO

from kinflow import embedded_ray  # noqa: F401  # isort: skip (it must come before Ray)

from kinflow.api.background import serving_http
from kinflow.home import Home
from kinflow.monitoring.monitor import Monitor, monitoring
from kinflow.pipeline.owner import Owner, owning
from kinflow.pipeline.plan import Plan
from kinflow.schedule import Schedule
from kinflow.signals import on_first, stopping_with
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import try_lock

log = logging.getLogger(__name__)


def stream(plan: Plan) -> None:
    """Until the topics end or, for an endless plan, until SIGTERM or Ctrl-C. A second signal stops it at once."""
    plan.home.create()
    stop, http = _Stop(), serving_http(plan.home, plan.settings.http) if plan.is_endless else nullcontext()
    try:
        with (
            stopping_with(stop.ask),
            _run_lock(plan.home),
            monitoring(plan) as monitor,
            http,
            owning(plan, _writer_lock(plan.home, monitor)) as stop.owner,
        ):
            on_first(stop.ask)  # Ray has installed its own handlers
            monitor.owner = stop.owner
            _serve(plan, stop.owner, stop, monitor)
    except KeyboardInterrupt:
        log.info("Stopped while loading. Nothing is lost.")


class _Stop:
    def __init__(self) -> None:
        self.is_asked = False
        self.owner: Owner | None = None

    def ask(self) -> None:
        self.is_asked = True
        if not (self.owner and self.owner.pipeline):  # there is no epoch to finish
            raise KeyboardInterrupt


def _serve(plan: Plan, owner: Owner, stop: _Stop, monitor: Monitor) -> None:
    schedule, is_announced = Schedule(plan.home, plan.settings), not plan.is_endless
    while not stop.is_asked:
        owner.step()
        monitor.note_step(owner.pipeline)
        if not (pipeline := owner.pipeline):
            continue
        if not is_announced:
            link = plan.repository().link
            log.info("Running. Features are served from %s.", link.repository if link else plan.home.feast)
            is_announced = True
        if plan.is_endless and not pipeline.has_backlog:
            schedule.keep_up(pipeline.journal.progress.events)
        if not plan.is_endless and pipeline.is_at_end and not pipeline.requests.is_busy:
            return


def _run_lock(home: Home) -> IO[bytes]:
    for _ in range(10):  # `status` holds it for an instant
        if lock := try_lock(home.run_lock):
            return lock
        time.sleep(0.05)
    raise KinflowError(f"Another `kinflow run` is using {home.folder}. Stop it, or choose another --home.")


def _writer_lock(home: Home, monitor: Monitor) -> IO[bytes]:
    if not (lock := try_lock(home.writer_lock)):
        log.info("Waiting for another kinflow command to finish with this home.")
    while not lock:
        time.sleep(0.1)
        monitor.stall.beat()
        lock = try_lock(home.writer_lock)
    return lock
