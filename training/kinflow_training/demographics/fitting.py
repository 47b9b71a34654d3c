"""Fits a PyTorch network to gender and age on Ray Train's workers."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import ray.train.torch
import torch
import torch.distributed as dist
from torch import Tensor, nn

from kinflow_features.labels import CLASSES, GENDER, SHARES, one_hot
from kinflow_streams.arrays import Floats, Ints
from kinflow_training.demographics.examples import Examples, each_once, endless_batches, parts_of, write_parts
from kinflow_training.job import Job
from kinflow_training.ray_train import Checkpoints, State, run_on_workers, summed

_ROUNDS = 20
_PATIENCE = 3
_NOISE = 1.01  # a validation loss within this factor of the best is as good


@dataclass(frozen=True)
class Course:
    """How to train. The network maps a batch of inputs to `logits[member, user, class]`, and may have a `penalty()`.

    Member m validates on the examples whose `fold` is `m % folds`, and trains on the rest.
    """

    network: Callable[[], nn.Module]
    folds: int
    steps: int
    rate: float
    batch: int
    balanced: bool  # draw as many women as men


def fit(job: Job, course: Course, examples: Examples) -> State:
    """The network's weights, from the last round before it began to overfit."""
    parts = Path(tempfile.mkdtemp(dir=job.folder))
    write_parts(examples, parts, job.workers)
    return _section(run_on_workers(job, partial(_loop, course, parts, job.seed), can_use_gpu=True), "kept.")


def sampling_offset(course: Course, labels: Ints) -> Floats:
    """Added to the logits, it undoes balanced sampling."""
    offset = np.zeros(sum(CLASSES), np.float32)
    offset[SHARES[GENDER]] = course.balanced * np.log(np.bincount(labels[:, GENDER], minlength=3)[1:] + 1)
    return offset


def as_tensors(arrays: State) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _loop(course: Course, parts: Path, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rank, checkpoints, device = dist.get_rank(), Checkpoints(), ray.train.torch.get_device()
    network = course.network()
    state = checkpoints.restore() or {"progress": np.array([0, 0, np.inf])}
    if weights := _section(state, "latest."):
        network.load_state_dict(as_tensors(weights))
    done, misses, best = int(state["progress"][0]), int(state["progress"][1]), state["progress"][2]
    shared = ray.train.torch.prepare_model(network)
    optimiser = torch.optim.Adam(shared.parameters(), fused=True)
    paths = parts_of(parts, rank)
    batches = endless_batches(paths, course.batch, course.balanced, np.random.default_rng([seed, rank, done]))
    while done < _ROUNDS and misses < _PATIENCE:
        shared.train()
        for step in range(done * course.steps // _ROUNDS, (done + 1) * course.steps // _ROUNDS):
            optimiser.param_groups[0]["lr"] = course.rate * (1 - step / course.steps)
            optimiser.zero_grad()
            penalty = network.penalty() if hasattr(network, "penalty") else 0  # type: ignore[operator]
            losses, is_held = _losses(shared, next(batches), course.folds, device)
            ((losses * ~is_held).mean() + penalty).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        done += 1
        loss = _validation_loss(network, paths, course.folds, device)
        misses, best = (misses + 1 if loss > best * _NOISE else 0), min(best, loss)
        for name, tensor in network.state_dict().items():
            state[f"latest.{name}"] = tensor.cpu().numpy().copy()
            if not misses:
                state[f"kept.{name}"] = state[f"latest.{name}"].copy()
        state["progress"] = np.array([done, misses, best])
        if checkpoints.is_due():
            checkpoints.save(state)
    checkpoints.save(state)


def _losses(network: nn.Module, examples: Examples, folds: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each member and user: the cross-entropy over the user's labels, and whether the user is held out."""
    inputs = {name: torch.from_numpy(column).to(device) for name, column in examples.items() if name != "labels"}
    truth, fold = torch.from_numpy(one_hot(examples["labels"])).to(device), inputs.pop("fold")
    logits = network(**inputs).mT.contiguous()  # a softmax over the last few numbers of a row is slow
    losses = -(torch.cat([logits[:, classes].log_softmax(dim=1) for classes in SHARES], dim=1) * truth.T).sum(dim=1)
    return losses, fold == torch.arange(len(logits), device=device)[:, None] % folds


@torch.no_grad()
def _validation_loss(network: nn.Module, paths: list[Path], folds: int, device: torch.device) -> float:
    """Of the best group of members, a group being one for each fold."""
    network.eval()
    totals = []
    for examples in each_once(paths, 512):
        losses, is_held = _losses(network, examples, folds, device)
        totals.append(torch.stack([(losses * is_held).sum(dim=1), is_held.sum(dim=1)]).cpu().numpy())
    by_member = summed(np.sum(totals, axis=0))
    loss, count = by_member.reshape(2, -1, min(folds, by_member.shape[1])).sum(axis=2)
    return float((loss / np.maximum(count, 1)).min())


def _section(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}
