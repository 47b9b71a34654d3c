"""Runs a job as a Ray task, and offers its result for promotion."""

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
from ray.exceptions import LocalRayletDiedError, NodeDiedError, WorkerCrashedError

from kinflow.home import Home
from kinflow.inbox import Inbox, WritePairs
from kinflow.monitoring.job_outcomes import noting_outcome
from kinflow.promotion import Promotion, Trained
from kinflow.settings import Settings
from kinflow.tasks import cancel_task, start_task
from kinflow_features.sharding.actors import fetch
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import is_locked, locked
from kinflow_training.catalogue import run_job
from kinflow_training.job import Job
from kinflow_training.registry import HASHTAGS

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_MOST_DEATHS = 2


class _PurgeWaitsError(Exception):
    """The job has read, and may have written down, users who must now go."""


def retrain(home: Home, settings: Settings, name: str, recipe: str = "default", force: bool = False) -> Trained:
    """Needs a running Ray, and someone to serve the inbox. With `force`, a version that fails the gate is promoted."""

    def train_and_offer(job: Job) -> Trained:
        if name == HASHTAGS:
            Inbox(home.inbox).ask(WritePairs(str(job.folder)))
        return Promotion(home, name).offer(in_ray_task(partial(run_job, name), job, home, settings), force)

    with noting_outcome(home, name):
        return with_job(home, settings, name, train_and_offer, recipe)


def is_running(home: Home, name: str) -> bool:
    return is_locked(_lock_of(home, name))


def with_job(
    home: Home, settings: Settings, name: str, work: Callable[[Job], Result], recipe: str = "default"
) -> Result:
    """The work starts again in a fresh job after a purge, and twice after the loss of its process or node."""
    deaths = 0
    while True:
        try:
            with _new_job(home, settings, name, recipe) as job:
                return work(job)
        except _PurgeWaitsError:
            log.info("The %s job starts again, after a purge of erased users.", name)
        except (WorkerCrashedError, NodeDiedError, LocalRayletDiedError) as error:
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
            raise KinflowError(f"The job took over {minutes:g} minutes. {_remedy_for_slowness(job)}")
    result: Result = fetch([task])[0]
    return result


def _remedy_for_slowness(job: Job) -> str:
    """For a job that has been cancelled. Its own CPUs take a moment to come back."""
    for _ in range(50):
        if (free := ray.available_resources().get("CPU", 0)) >= job.workers:
            return "Raise `training.deadline_minutes`."
        time.sleep(0.1)
    return f"It needs {job.workers} of Ray's CPUs, and other work leaves {free:g}. Free some, or add a node."


def _lock_of(home: Home, name: str) -> Path:
    return home.jobs / f"{name}.lock"


@contextmanager
def _new_job(home: Home, settings: Settings, name: str, recipe: str) -> Iterator[Job]:
    """Jobs of one name never overlap."""
    folder, training = home.jobs / name, settings.training
    if is_running(home, name):
        log.info("Waiting for another %s job to end.", name)
    while is_locked(home.purge_lock):
        time.sleep(0.2)
    with locked(_lock_of(home, name)), locked(home.jobs_lock, shared=True):
        shutil.rmtree(folder, ignore_errors=True)  # a killed job's
        folder.mkdir(exist_ok=True)
        try:
            options = training.model_dump(include={"workers", "seed", "balanced", "user_embedding", "dimensions"})
            options |= settings.propagation.model_dump(exclude={"strategy"})
            own = Path(tempfile.mkdtemp(dir=folder))
            yield Job(home.journal, home.models, own, recipe, max_p_minor=settings.max_p_minor, **options)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
