"""Holds a home: its lock, its Ray, and a pipeline that is reloaded if one of its actors dies."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from kinflow.embedded_ray import embedded_ray  # isort: skip (it must come before Ray)

from ray.exceptions import ObjectLostError, RayActorError

from kinflow.pipeline.pipeline import Pipeline
from kinflow.pipeline.plan import Plan
from kinflow_features.serving.online_store import StoreUnavailableError
from kinflow_streams.errors import KinflowError

log = logging.getLogger(__name__)

_MOST_RELOADS, _WITHIN_SECONDS = 5, 600


class Owner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._reloads: list[float] = []
        self.pipeline = Pipeline(plan)

    def step(self) -> None:
        self._persist(Pipeline.step)

    def finish(self) -> None:
        self._persist(Pipeline.finish)

    def _persist(self, action: Callable[[Pipeline], None]) -> None:
        """If one actor dies, all reload from the journal."""
        is_lost = False
        while True:
            try:
                if is_lost:
                    self.pipeline = Pipeline(self._plan)
                return action(self.pipeline)
            except StoreUnavailableError as error:
                if not (is_lost and self._plan.is_endless and action == Pipeline.step):
                    raise
                log.warning("%s Trying again.", error)
                time.sleep(5)
            except (RayActorError, ObjectLostError) as error:
                self.pipeline.abandon()
                is_lost, now = True, time.monotonic()
                self._reloads = [at for at in self._reloads if at > now - _WITHIN_SECONDS] + [now]
                if len(self._reloads) > _MOST_RELOADS:
                    raise KinflowError(f"Shards or readers keep dying, perhaps for lack of memory: {error}") from error
                log.warning("A shard or a reader died. Reloading from the journal.", exc_info=True)


@contextmanager
def owning(plan: Plan, lock: IO[bytes]) -> Iterator[Owner]:
    """On a normal exit everything is published. The lock is released either way."""
    with lock, embedded_ray():
        owner = Owner(plan)
        try:
            yield owner
            owner.finish()
        finally:
            owner.pipeline.abandon()
