"""Trains hashtag-pair embeddings with Ray Train, from the pair counts that the shards wrote out."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.dataset
import torch.distributed as dist
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Floats, Ints, Keys
from kinflow_streams.key_index import KeyIndex
from kinflow_training.hashtags.skip_gram import SkipGram
from kinflow_training.job import Job
from kinflow_training.ray_train import Checkpoints, run_on_workers, summed

_PASSES = 30
_RATE, _WARM_RATE = 0.1, 0.03
_DRAWS_PER_PAIR, _LEAST_DRAWS = 0.03, 30_000  # in each pass


def train_pair_vectors(job: Job, tags: pl.DataFrame, start: Floats, is_warm: bool) -> Floats:
    """A vector for each row of `tags`, which has `key` and `posts`."""
    inputs = job.folder / "start.safetensors"
    save_file({"keys": tags["key"].to_numpy(), "posts": tags["posts"].to_numpy(), "vectors": start}, inputs)
    return run_on_workers(job, partial(_loop, job, inputs, _WARM_RATE if is_warm else _RATE))["vectors"]


def _loop(job: Job, inputs: Path, first_rate: float) -> None:
    """Each worker descends on its share of the pairs, and they average their vectors after every pass."""
    rank, workers, checkpoints = dist.get_rank(), dist.get_world_size(), Checkpoints()
    given = load_file(inputs)
    state = checkpoints.restore() or {"vectors": given["vectors"], "passes": np.array([0])}
    first, second, shared = _share_of_pairs(job.folder, given["keys"], rank, workers)
    skip_gram = SkipGram(first, second, shared, given["posts"])
    draws = max(_DRAWS_PER_PAIR * len(shared), _LEAST_DRAWS / workers)
    for done in range(int(state["passes"][0]), _PASSES):
        rate = first_rate * min(workers, 8) ** 0.5 * (1 - done / _PASSES)  # averaging shrinks each worker's steps
        skip_gram.update(state["vectors"], draws, rate, np.random.default_rng([job.seed, done, rank]))
        if workers > 1:
            state["vectors"] = summed(state["vectors"]) / workers
        state["passes"] += 1
        if checkpoints.is_due():
            checkpoints.save(state)
    checkpoints.save(state)


def _share_of_pairs(folder: Path, keys: Keys, rank: int, workers: int) -> tuple[Ints, Ints, Ints]:
    index = KeyIndex()
    index.add(keys)
    kept = [np.zeros((3, 0), np.int32)]
    for batch in pyarrow.dataset.dataset(sorted(folder.glob("pairs-*.parquet"))).to_batches(use_threads=False):
        first, second = index.find(batch["tag"].to_numpy()), index.find(batch["other"].to_numpy())
        is_mine = (first >= 0) & (first < second) & ((first + second) % workers == rank)
        kept.append(np.stack([first, second, batch["posts"].to_numpy()])[:, is_mine])
    first, second, shared = np.hstack(kept)
    return first, second, shared
