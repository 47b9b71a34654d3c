"""Trains one model as a Ray job and has the home's owner promote it."""

import shutil
import tempfile
import time
from pathlib import Path

from kinflow.embedded_ray import embedded_ray  # noqa: F401  # isort: skip (it must come before Ray)

import ray
from ray.exceptions import GetTimeoutError

from kinflow.home import Home
from kinflow.inbox import Inbox, Promote, WritePairs
from kinflow.locks import try_lock
from kinflow.settings import Settings
from kinflow_features.sharding.actors import fetch
from kinflow_streams.errors import KinflowError
from kinflow_training.catalogue import HASHTAGS, train
from kinflow_training.job import Job
from kinflow_training.registry import Card


def retrain(home: Home, settings: Settings, model: str, recipe: str | None = None) -> Card:
    """Needs a running Ray, and someone to serve the inbox. Jobs for one model never overlap."""
    folder, inbox = home.jobs / model, Inbox(home.inbox)
    home.jobs.mkdir(exist_ok=True)
    while not (lock := try_lock(folder.with_suffix(".lock"))):
        time.sleep(0.2)
    with lock:
        shutil.rmtree(folder, ignore_errors=True)  # a killed job's
        folder.mkdir(exist_ok=True)
        try:
            training = settings.training
            job = Job(
                home.journal, home.models, Path(tempfile.mkdtemp(dir=folder)), recipe, training.workers, training.seed
            )
            if model == HASHTAGS:
                inbox.ask(WritePairs(str(job.folder)))
            card = _run(model, job, training.deadline_minutes)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        inbox.ask(Promote(model, card.version))
    return card


def _run(model: str, job: Job, deadline_minutes: float) -> Card:
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(train).remote(model, job)
    try:
        card: Card = fetch([task], timeout=60 * deadline_minutes)[0]
    except GetTimeoutError:
        ray.cancel(task, force=True)
        raise KinflowError(
            f"Training {model} took over {deadline_minutes:g} minutes. Raise `training.deadline_minutes`."
        ) from None
    return card
