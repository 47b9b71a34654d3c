"""Runs a job as a Ray task, and has the home's owner promote its result."""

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
from ray.exceptions import GetTimeoutError

from kinflow.home import Home
from kinflow.inbox import Inbox, Promote, WritePairs
from kinflow.locks import try_lock
from kinflow.settings import Settings
from kinflow.tasks import start_task
from kinflow_features.sharding.actors import fetch
from kinflow_streams.errors import KinflowError
from kinflow_training.catalogue import run_job
from kinflow_training.job import Job
from kinflow_training.registry import HASHTAGS, Card

Result = TypeVar("Result")


def retrain(home: Home, settings: Settings, name: str, recipe: str = "default") -> Card:
    """Needs a running Ray, and someone to serve the inbox."""
    inbox = Inbox(home.inbox)
    with new_job(home, settings, name, recipe) as job:
        if name == HASHTAGS:
            inbox.ask(WritePairs(str(job.folder)))
        card = in_ray_task(partial(run_job, name), job, settings)
        inbox.ask(Promote(name, card.version))
    return card


@contextmanager
def new_job(home: Home, settings: Settings, name: str, recipe: str = "default") -> Iterator[Job]:
    """Jobs of one name never overlap."""
    folder, training = home.jobs / name, settings.training
    home.jobs.mkdir(exist_ok=True)
    while not (lock := try_lock(folder.with_suffix(".lock"))):
        time.sleep(0.2)
    with lock:
        shutil.rmtree(folder, ignore_errors=True)  # a killed job's
        folder.mkdir(exist_ok=True)
        try:
            options = training.model_dump(include={"workers", "seed", "balanced", "user_embedding", "dimensions"})
            options |= settings.propagation.model_dump(exclude={"strategy"})
            own = Path(tempfile.mkdtemp(dir=folder))
            yield Job(home.journal, home.models, own, recipe, max_p_minor=settings.max_p_minor, **options)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def in_ray_task(work: Callable[[Job], Result], job: Job, settings: Settings) -> Result:
    minutes = settings.training.deadline_minutes
    task = start_task(work, job)
    try:
        result: Result = fetch([task], timeout=60 * minutes)[0]
    except GetTimeoutError:
        ray.cancel(task, force=True)
        raise KinflowError(f"The job took over {minutes:g} minutes. Raise `training.deadline_minutes`.") from None
    return result
