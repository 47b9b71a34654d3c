"""Fits a PyTorch network to gender and age on Ray Train's workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import ray.train.torch
import torch
import torch.distributed as dist
from torch import nn

from kinflow_features.labels import GENDER, SHARES
from kinflow_training.demographics.examples import Examples, parts_of, read_parts, take
from kinflow_training.job import Job
from kinflow_training.ray_train import Checkpoints, State, run_on_workers, summed

_ROUNDS = 20
_PATIENCE = 3
_NOISE = 1.01  # a validation loss within this factor of the best is as good


@dataclass(frozen=True)
class Course:
    """How to train. The network maps a batch of inputs to `logits[member, user, class]`, and may have a `penalty()`."""

    network: Callable[[], nn.Module]
    steps: int
    rate: float
    batch: int = 256
    balanced: bool = False  # draw as many women as men


def fit(job: Job, course: Course, training: Path, validation: Path) -> State:
    """The network's weights, from the last round before it began to overfit."""
    state = run_on_workers(job, partial(_loop, course, training, validation, job.seed), can_use_gpu=True)
    return _section(state, "kept.")


def _loop(course: Course, training: Path, validation: Path, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rank, checkpoints, device = dist.get_rank(), Checkpoints(), ray.train.torch.get_device()
    network = course.network()
    state = checkpoints.restore() or {"progress": np.array([0, 0, np.inf])}
    if weights := _section(state, "latest."):
        network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    done, misses, best = int(state["progress"][0]), int(state["progress"][1]), state["progress"][2]
    shared = ray.train.torch.prepare_model(network)
    optimiser = torch.optim.Adam(shared.parameters(), fused=True)
    batches = _batches(parts_of(training, rank), course, np.random.default_rng([seed, rank, done]))
    while done < _ROUNDS and misses < _PATIENCE:
        shared.train()
        for step in range(done * course.steps // _ROUNDS, (done + 1) * course.steps // _ROUNDS):
            optimiser.param_groups[0]["lr"] = course.rate * (1 - step / course.steps)
            optimiser.zero_grad()
            penalty = network.penalty() if hasattr(network, "penalty") else 0  # type: ignore[operator]
            (_losses(shared, next(batches), device).mean() + penalty).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        done += 1
        loss = _validation_loss(network, parts_of(validation, rank), device)
        misses, best = (misses + 1 if loss > best * _NOISE else 0), min(best, loss)
        for name, tensor in network.state_dict().items():
            state[f"latest.{name}"] = tensor.cpu().numpy().copy()
            if not misses:
                state[f"kept.{name}"] = state[f"latest.{name}"].copy()
        state["progress"] = np.array([done, misses, best])
        if checkpoints.is_due():
            checkpoints.save(state)
    checkpoints.save(state)


def _batches(paths: list[Path], course: Course, rng: np.random.Generator) -> Iterator[Examples]:
    """Without end, so that all workers take the same number of steps."""
    while True:
        for examples in read_parts([paths[n] for n in rng.permutation(len(paths))]):
            gender = examples["labels"][:, GENDER]
            counts = np.bincount(gender, minlength=3)
            weights = np.where((gender > 0) & course.balanced, counts[1:].mean() / counts[gender], 1.0)
            for rows in rng.choice(
                len(gender), (max(len(gender) // course.batch, 50), course.batch), p=weights / weights.sum()
            ):
                yield take(examples, rows)


def _losses(network: nn.Module, examples: Examples, device: torch.device) -> torch.Tensor:
    """Each user's cross-entropy, summed over the labels that they have and averaged over the members."""
    inputs = {name: torch.from_numpy(column).to(device) for name, column in examples.items()}
    labels = inputs.pop("labels").long() - 1
    logits = network(**inputs).permute(1, 2, 0)
    losses = [
        nn.functional.cross_entropy(
            logits[:, classes], labels[:, [n]].expand(-1, logits.shape[2]), ignore_index=-1, reduction="none"
        )
        for n, classes in enumerate(SHARES)
    ]
    return torch.stack(losses).sum(dim=0).mean(dim=1)


@torch.no_grad()
def _validation_loss(network: nn.Module, paths: list[Path], device: torch.device) -> float:
    network.eval()
    totals = np.zeros(2)
    for examples in read_parts(paths):
        for start in range(0, len(examples["labels"]), 1024):
            losses = _losses(network, take(examples, slice(start, start + 1024)), device)
            totals += float(losses.sum()), len(losses)
    loss, count = summed(totals)
    return float(loss / max(count, 1))


def _section(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}
