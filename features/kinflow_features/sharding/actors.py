"""Hosts objects in Ray actors. Messages go from actor to actor through the object store."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import cycle
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from kinflow_features.sharding.hosts import InProcess, Pending, invoke
from kinflow_streams.errors import KinflowError


class _Host:
    def __init__(self, factory: Callable[..., Any], *args: Any) -> None:
        self._make = partial(factory, *args)
        with suppress(KinflowError):  # Ray would report it as a death; each call tries again, and raises it
            _ = self._target

    @cached_property
    def _target(self) -> Any:
        return self._make()

    def call(self, method: str | Callable[..., Any], *args: Any) -> Any:
        return invoke(self._target, method, *args)

    def only(self, method: str, *args: Any) -> Any:
        return self.call(method, *args)[0]


def working_nodes() -> list[dict[str, Any]]:
    """The most memory first. A head that offers no CPUs asks to be left alone, unless it is all there is."""
    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    nodes = [node for node in alive if node["Resources"].get("CPU")] or alive
    return sorted(nodes, key=lambda node: (-node["Resources"].get("memory", 0), node["NodeID"]))


def on_node(node: dict[str, Any], or_elsewhere: bool = False) -> Any:
    """A scheduling strategy."""
    return NodeAffinitySchedulingStrategy(node["NodeID"], soft=or_elsewhere)


class RayActors:
    """The nodes take turns. Left to itself, Ray would put an actor that claims nothing on any node at random."""

    def __init__(self) -> None:
        self._actors: list[Any] = []
        self._places = cycle(map(on_node, working_nodes()))

    def start(self, factory: Callable[..., Any], *args: Any) -> Any:
        # They claim no CPU: on a small machine a training job would wait for it for ever.
        host = ray.remote(num_cpus=0, scheduling_strategy=next(self._places))(_Host)
        self._actors.append(host.remote(factory, *args))
        return self._actors[-1]

    def call(self, handle: Any, method: str | Callable[..., Any], *args: Any) -> Pending:
        return handle.call.remote(method, *args)

    def scatter(self, handle: Any, parts: int, method: str, *args: Any) -> list[Pending]:
        if parts == 1:
            return [handle.only.remote(method, *args)]
        return list(handle.call.options(num_returns=parts).remote(method, *args))

    def get(self, pending: Sequence[Pending]) -> list[Any]:
        return fetch(pending)

    def close(self) -> None:
        """Once this returns, none of them writes anything."""
        actors, self._actors = self._actors, []
        for actor in actors:
            ray.kill(actor)
        for actor in actors:
            with suppress(RayError):
                while True:
                    ray.get(self.call(actor, bool), timeout=10)


class Driver(InProcess):
    """Hosts objects in this process, and lets them take what actors return."""

    def call(self, handle: Any, method: str | Callable[..., Any], *args: Any) -> Pending:
        return invoke(handle, method, *(fetch([arg])[0] if isinstance(arg, ray.ObjectRef) else arg for arg in args))


def fetch(pending: Sequence[Pending], timeout: float | None = None) -> list[Any]:
    """`ray.get`, with errors meant for users raised as themselves."""
    try:
        return list(ray.get(list(pending), timeout=timeout))
    except RayTaskError as error:
        if isinstance(error.cause, KinflowError | OSError):
            raise error.cause from None
        raise
