"""Holds a home: its lock, its Ray, and a pipeline that is loaded anew from the journal after a failure."""

import errno
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import IO

from kinflow.embedded_ray import embedded_ray  # isort: skip (it must come before Ray)

from ray.exceptions import ActorUnschedulableError, ObjectLostError, OutOfMemoryError, RayActorError

from kinflow.pipeline.pipeline import Pipeline
from kinflow.pipeline.plan import Plan
from kinflow.pipeline.requests import IngestProgress
from kinflow.ray_jobs.fitness import check_cluster
from kinflow.reached import reached_store
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.errors import KafkaUnavailableError, KinflowError

log = logging.getLogger(__name__)

_MOST_FRUITLESS_RELOADS = 5
_HEALTHY_SECONDS = 10  # of running, after which a death is no longer one of a series
_ROOM_TO_GO_ON = 64 * 2**20
_SECONDS_BETWEEN_WARNINGS = 60


class Owner:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._store = plan, reached_store(plan)
        self.pipeline: Pipeline | None = None
        self._ingested: IngestProgress = {}
        self._loaded_at: float | None = None
        self._deaths = self.reloads = 0
        self._warn_at = 0.0
        self.is_full = self.is_store_away = False

    def step(self) -> None:
        self._attempt(Pipeline.step)

    def finish(self) -> None:
        """An endless run was asked to stop. Its events are safe, so it does not reload or fail just to publish."""
        if not self._plan.is_endless:
            while not self._attempt(Pipeline.finish):
                pass
        elif self.pipeline:
            self._attempt(Pipeline.finish)

    def abandon(self) -> None:
        pipeline, self.pipeline = self.pipeline, None
        if pipeline:
            pipeline.abandon()

    def _attempt(self, action: Callable[[Pipeline], None]) -> bool:
        if self.is_full and not self._has_room():
            time.sleep(0.2)
            return False
        try:
            action(self.pipeline or self._load())
        except (RayActorError, ActorUnschedulableError, ObjectLostError, OutOfMemoryError) as error:
            self._note_death(error)
        except (StoreUnavailableError, KafkaUnavailableError) as error:
            if not (self._plan.is_endless and self._store.is_known):  # it may be a wrong setting
                raise
            self._note_outage(error)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._note_full_disk(error)
        else:
            return True
        self.abandon()
        return False

    def _load(self) -> Pipeline:
        if self.is_store_away:  # a load begins by checking the whole snapshot, which is too much work to repeat
            with closing(self._plan.repository().open_store()) as store:
                store.read_marker()
            self.is_store_away = False
        self.pipeline = Pipeline(self._plan, self._ingested)
        self.reloads += self._loaded_at is not None
        self._loaded_at, self.is_full, self._warn_at = time.monotonic(), False, 0.0
        self._store.note()
        return self.pipeline

    def _note_outage(self, error: KinflowError) -> None:
        self.is_store_away = isinstance(error, StoreUnavailableError)
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("%s", error)
        time.sleep(1)

    def _note_death(self, error: Exception) -> None:
        ran_well = self.pipeline and time.monotonic() > (self._loaded_at or 0) + _HEALTHY_SECONDS
        self._deaths = 1 if ran_well or (self.pipeline and self.pipeline.intake.has_applied) else self._deaths + 1
        if self._deaths > _MOST_FRUITLESS_RELOADS:
            raise KinflowError(f"Shards or readers keep dying, perhaps for lack of memory: {error}") from error
        log.warning("A shard, reader or writer died. Reloading from the journal.", exc_info=True)

    def _note_full_disk(self, error: OSError) -> None:
        message = f"The disk of {self._plan.home.folder} is full. All that was committed is safe."
        if not self._plan.is_endless:
            raise KinflowError(f"{message} Make room, and repeat the command.") from error
        log.warning("%s Ingestion waits for room.", message)
        self.is_full = True
        time.sleep(1)

    def _has_room(self) -> bool:
        disk = shutil.disk_usage(self._plan.home.folder)
        return disk.free > min(_ROOM_TO_GO_ON, disk.total // 20)


@contextmanager
def owning(plan: Plan, lock: IO[bytes]) -> Iterator[Owner]:
    """On a normal exit everything is published. The lock is released either way."""
    with lock, embedded_ray():
        check_cluster(plan)
        owner = Owner(plan)
        try:
            yield owner
            owner.finish()
        finally:
            owner.abandon()
