"""Runs a job as a Ray task, and has the home's owner promote its result."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from kinflow import embedded_ray  # noqa: F401  # isort: skip (it must come before Ray)

import ray
from ray.exceptions import WorkerCrashedError

from kinflow.home import Home
from kinflow.inbox import Inbox, Promote, WritePairs
from kinflow.settings import Settings
from kinflow.tasks import cancel_task, start_task
from kinflow_features.sharding.actors import fetch
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import is_locked, locked
from kinflow_training.catalogue import run_job
from kinflow_training.job import Job
from kinflow_training.registry import HASHTAGS, Card

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_MOST_DEATHS = 2


class _PurgeWaitsError(Exception):
    """The job has read, and may have written down, users who must now go."""


def retrain(home: Home, settings: Settings, name: str, recipe: str = "default") -> Card:
    """Needs a running Ray, and someone to serve the inbox."""
    inbox = Inbox(home.inbox)

    def train_and_promote(job: Job) -> Card:
        if name == HASHTAGS:
            inbox.ask(WritePairs(str(job.folder)))
        card = in_ray_task(partial(run_job, name), job, home, settings)
        inbox.ask(Promote(name, card.version))
        return card

    return with_job(home, settings, name, train_and_promote, recipe)


def with_job(
    home: Home, settings: Settings, name: str, work: Callable[[Job], Result], recipe: str = "default"
) -> Result:
    """The work starts again in a fresh job after a purge, and twice after the death of its process."""
    deaths = 0
    while True:
        try:
            with _new_job(home, settings, name, recipe) as job:
                return work(job)
        except _PurgeWaitsError:
            log.info("The %s job starts again, after a purge of erased users.", name)
        except WorkerCrashedError as error:
            if (deaths := deaths + 1) > _MOST_DEATHS:
                raise KinflowError(f"The {name} job keeps dying, perhaps for lack of memory.") from error


def in_ray_task(work: Callable[[Job], Result], job: Job, home: Home, settings: Settings) -> Result:
    minutes = settings.training.deadline_minutes
    task, deadline = start_task(work, job), time.monotonic() + 60 * minutes
    while not ray.wait([task], timeout=0.5)[0]:
        if is_locked(home.purge_lock):
            cancel_task(task)
            raise _PurgeWaitsError
        if time.monotonic() > deadline:
            cancel_task(task)
            raise KinflowError(f"The job took over {minutes:g} minutes. Raise `training.deadline_minutes`.")
    result: Result = fetch([task])[0]
    return result


@contextmanager
def _new_job(home: Home, settings: Settings, name: str, recipe: str) -> Iterator[Job]:
    """Jobs of one name never overlap."""
    folder, training = home.jobs / name, settings.training
    while is_locked(home.purge_lock):
        time.sleep(0.2)
    with locked(folder.with_suffix(".lock")), locked(home.jobs_lock, shared=True):
        shutil.rmtree(folder, ignore_errors=True)  # a killed job's
        folder.mkdir(exist_ok=True)
        try:
            options = training.model_dump(include={"workers", "seed", "balanced", "user_embedding", "dimensions"})
            options |= settings.propagation.model_dump(exclude={"strategy"})
            own = Path(tempfile.mkdtemp(dir=folder))
            yield Job(home.journal, home.models, own, recipe, max_p_minor=settings.max_p_minor, **options)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
