"""Runs a training loop on Ray Train's workers, and carries its arrays through checkpoints."""

import signal
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import ray
import ray.train
import torch
import torch.distributed as dist
from ray.train.torch import TorchConfig, TorchTrainer
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Array
from kinflow_streams.memory import release_memory
from kinflow_training.errors import TooManyWorkersError
from kinflow_training.job import Job, yield_to_ingestion

State = dict[str, Array]

_STATE_FILE = "state.safetensors"
_MOST_FAILURES = 2
_CHECKPOINT_SECONDS = 30


def run_on_workers(job: Job, loop: Callable[[], None], can_use_gpu: bool = False) -> State:
    """Returns the state that the loop saved last. After a failure the loop starts again, and may `restore`."""
    resources = ray.cluster_resources()
    if job.workers > resources.get("CPU", 0):
        raise TooManyWorkersError(
            f"`training.workers` is {job.workers}, and Ray has {resources.get('CPU', 0):.0f} CPUs. Lower it."
        )
    use_gpu = can_use_gpu and resources.get("GPU", 0) >= job.workers
    trainer = TorchTrainer(
        lambda: loop(),
        torch_config=_FileRendezvous(backend="cpu:gloo,cuda:nccl" if use_gpu else "gloo", init_method=str(job.folder)),
        scaling_config=ray.train.ScalingConfig(num_workers=job.workers, use_gpu=use_gpu),
        run_config=ray.train.RunConfig(
            name=uuid.uuid4().hex,
            storage_path=str(job.folder),
            failure_config=ray.train.FailureConfig(max_failures=_MOST_FAILURES),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
        ),
    )
    release_memory()
    with _keeping_sigint_handler():
        state = _load(trainer.fit().checkpoint)
    release_memory()
    return state


@contextmanager
def _keeping_sigint_handler() -> Iterator[None]:
    """Ray Train leaves one behind that keeps its controller's process, and so PyTorch, in memory."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)


class Checkpoints:
    """For use within the loop. Every worker must make the same calls."""

    def __init__(self) -> None:
        self._saved_at = time.monotonic()

    def restore(self) -> State | None:
        checkpoint = ray.train.get_checkpoint()
        return _load(checkpoint) if checkpoint else None

    def is_due(self) -> bool:
        return bool(summed(np.array([float(time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS)]))[0])

    def save(self, state: State) -> None:
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = None
            if dist.get_rank() == 0:
                save_file(state, Path(folder) / _STATE_FILE)
                checkpoint = ray.train.Checkpoint.from_directory(folder)
            ray.train.report({}, checkpoint)
        self._saved_at = time.monotonic()


def summed(array: Array) -> Array:
    """Over all workers, in place."""
    dist.all_reduce(torch.from_numpy(array))
    return array


def _load(checkpoint: Any) -> State:
    with checkpoint.as_directory() as folder:
        return load_file(Path(folder) / _STATE_FILE)


class _FileRendezvousBackend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        meeting, size = Path(backend_config.init_method) / f"rendezvous-{uuid.uuid4().hex}", len(worker_group)
        backend = backend_config.backend
        ray.get([worker_group.execute_single_async(rank, _join, meeting, backend, size, rank) for rank in range(size)])


@dataclass
class _FileRendezvous(TorchConfig):
    """Workers meet through a file in the job's folder. PyTorch's TCP store would listen on every interface."""

    @property
    def backend_cls(self) -> type:
        return _FileRendezvousBackend


def _join(meeting: Path, backend: str | None, size: int, rank: int) -> None:
    yield_to_ingestion()
    store = dist.FileStore(str(meeting), size)  # type: ignore[attr-defined]
    dist.init_process_group(backend, store=store, rank=rank, world_size=size)
