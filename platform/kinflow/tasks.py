"""Background work as Ray tasks."""

from collections.abc import Callable
from typing import Any

import ray

from kinflow_features.sharding.actors import on_node, working_nodes
from kinflow_features.sharding.hosts import Pending
from kinflow_training.job import yield_to_ingestion


def start_task(work: Callable[..., Any], *args: Any) -> Pending:
    """In a process of its own, at a low priority. The process ends with the work, which gives its memory back."""
    place = on_node(working_nodes()[0], or_elsewhere=True)
    return ray.remote(num_cpus=0, max_calls=1, max_retries=0, scheduling_strategy=place)(_run).remote(work, args)


def cancel_task(task: Pending) -> None:
    """Once this returns, the task writes nothing more."""
    ray.cancel(task, force=True)
    ray.wait([task], timeout=10)


def _run(work: Any, args: Any) -> Any:
    yield_to_ingestion()
    return work(*args)
