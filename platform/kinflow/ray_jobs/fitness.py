"""Refuses a cluster on which a home would come to harm."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from kinflow.pipeline.plan import Plan
from kinflow.ray_jobs.workers import await_workers
from kinflow_features.sharding.actors import on_node, working_nodes
from kinflow_streams.errors import KinflowError

_SECONDS_TO_ANSWER = 60


def check_cluster(plan: Plan) -> None:
    await_workers(plan.settings.min_ray_workers)
    machines = {node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]}  # type: ignore[no-untyped-call]
    if len(machines) < 2:
        return
    if not plan.repository().is_server:
        raise KinflowError(
            f"The cluster has {len(machines)} machines, and SQLite is safe on only one. "
            "Set KINFLOW_REDIS in the environment of the cluster's head."
        )
    look: Any = ray.remote(num_cpus=0)(lambda path: Path(path).exists())
    mark = str(plan.home.writer_lock)
    looks = [(node, look.options(scheduling_strategy=on_node(node)).remote(mark)) for node in working_nodes()]
    for node, found in looks:
        with suppress(RayError):  # a node that is going away gets no work
            if not ray.get(found, timeout=_SECONDS_TO_ANSWER):
                raise KinflowError(
                    f"The node {node['NodeManagerAddress']} cannot see {plan.home.folder}. "
                    "Mount the home at that path on every node."
                )
