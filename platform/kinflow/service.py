"""`kinflow run`: holds the home for as long as it streams."""

import logging
import signal
import threading
import time
from typing import IO

from kinflow.home import Home
from kinflow.locks import try_lock
from kinflow.pipeline.owner import owning
from kinflow.pipeline.plan import Plan
from kinflow.schedule import Schedule
from kinflow_streams.errors import KinflowError

log = logging.getLogger(__name__)


def stream(plan: Plan) -> None:
    """Until the topics end or, for an endless plan, until SIGTERM or Ctrl-C. A second signal stops it at once."""
    plan.home.create()
    stop = threading.Event()

    def on_signal(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    with _run_lock(plan.home), owning(plan, _writer_lock(plan.home)) as owner:
        before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
        schedule = Schedule(plan.home, plan.settings)
        if plan.is_endless:
            log.info("Running. Features are served from %s.", plan.home.feast)
        while not stop.is_set():
            owner.step()
            pipeline = owner.pipeline
            if plan.is_endless and not pipeline.has_backlog:
                schedule.keep_up(pipeline.journal.progress.events)
            if not plan.is_endless and pipeline.is_at_end and not pipeline.is_answering:
                break
    for number, handler in before.items():
        signal.signal(number, handler)


def _run_lock(home: Home) -> IO[bytes]:
    for _ in range(10):  # `status` holds it for an instant
        if lock := try_lock(home.run_lock):
            return lock
        time.sleep(0.05)
    raise KinflowError(f"Another `kinflow run` is using {home.folder}. Stop it, or choose another --home.")


def _writer_lock(home: Home) -> IO[bytes]:
    if not (lock := try_lock(home.writer_lock)):
        log.info("Waiting for another kinflow command to finish with this home.")
    while not lock:
        time.sleep(0.1)
        lock = try_lock(home.writer_lock)
    return lock
