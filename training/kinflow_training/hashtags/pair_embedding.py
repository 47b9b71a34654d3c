"""Trains hashtag-pair embeddings with Ray Train, from the pair counts that the shards wrote out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import torch.distributed as dist
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Floats, Ints, Keys
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.memory import release_memory
from kinflow_training.hashtags.skip_gram import PASSES, SkipGram
from kinflow_training.job import Job
from kinflow_training.ray_train import Checkpoints, run_on_workers, summed


def train_pair_vectors(job: Job, tags: pl.DataFrame, starting: Callable[[], tuple[Floats, bool]]) -> Floats:
    """A vector for each row of `tags`, which has `key` and `posts`. `starting` also says if its vectors are warm."""
    inputs, (start, is_warm) = job.folder / "start.safetensors", starting()
    save_file({"keys": tags["key"].to_numpy(), "posts": tags["posts"].to_numpy(), "vectors": start}, inputs)
    del start
    return run_on_workers(job, partial(_loop, job, inputs, is_warm))["vectors"]


def _loop(job: Job, inputs: Path, is_warm: bool) -> None:
    """Each worker descends on its share of the pairs, and they average their vectors after every pass."""
    rank, workers, checkpoints = dist.get_rank(), dist.get_world_size(), Checkpoints()
    given = load_file(inputs)
    state = checkpoints.restore() or {"vectors": given["vectors"], "passes": np.array([0])}
    skip_gram = SkipGram(_share_of_pairs(job.folder, given["keys"], rank, workers), given["posts"], workers, is_warm)
    for done in range(int(state["passes"][0]), PASSES):
        skip_gram.update(state["vectors"], done, np.random.default_rng([job.seed, done, rank]))
        if workers > 1:
            state["vectors"] = summed(state["vectors"]) / workers
        state["passes"] += 1
        if checkpoints.is_due():
            checkpoints.save(state)
    checkpoints.save(state)


def _share_of_pairs(folder: Path, keys: Keys, rank: int, workers: int) -> Ints:
    index = KeyIndex.of(keys)
    kept = [np.zeros((3, 0), np.int32)]
    for batch in (b for path in sorted(folder.glob("pairs-*")) for b in pq.ParquetFile(path).iter_batches(2**20)):
        first, second = index.find(batch["tag"].to_numpy()), index.find(batch["other"].to_numpy())
        is_mine = (first >= 0) & (second >= 0) & ((first + second) % workers == rank)
        kept.append(np.stack([first, second, batch["posts"].to_numpy()])[:, is_mine])
    pairs = np.hstack(kept)
    kept.clear()
    release_memory()
    return pairs
