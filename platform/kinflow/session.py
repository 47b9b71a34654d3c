"""Lets a command use the inbox whether or not `kinflow run` is up."""

from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

from kinflow.home import Home
from kinflow.inbox import Inbox
from kinflow.settings import Settings
from kinflow_streams.background import in_background
from kinflow_streams.locks import try_lock

Result = TypeVar("Result")


def with_pipeline(home: Home, settings: Settings, work: Callable[[], Result]) -> Result:
    """Do `work`. If a request is waiting while the home's lock is free, take the lock and serve until the work ends."""
    home.create()
    outcome = in_background(work)
    while not wait([outcome], timeout=0.05).done:
        if Inbox(home.inbox).waiting() and (lock := try_lock(home.writer_lock)):
            from kinflow.pipeline.owner import owning  # slow to import, and not needed beside a running pipeline
            from kinflow.pipeline.plan import Plan

            with owning(Plan(home, settings), lock) as owner:
                while not outcome.done():
                    owner.step()
    return outcome.result()
