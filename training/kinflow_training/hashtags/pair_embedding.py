"""Trains hashtag-pair embeddings with Ray Train, from the pair counts that the shards wrote out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import torch.distributed as dist
from safetensors.numpy import load_file, save_file
from scipy import sparse

from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints, Keys
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.keys import combine
from kinflow_streams.memory import release_memory
from kinflow_training.hashtags.skip_gram import SkipGram
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.job import Job
from kinflow_training.ray_train import Checkpoints, run_on_workers, summed

_WITHHELD_FILE = "withheld-pairs.safetensors"


def withhold(job: Job, posts: TagSets) -> None:
    """The shards have counted these posts. Training will take their pairs out again."""
    pairs = sparse.triu(posts.matrix.T @ posts.matrix, 1).tocoo()
    lower, higher = np.sort([posts.keys[pairs.row], posts.keys[pairs.col]], axis=0)
    Table.of(combine(lower, higher), pairs.data[:, None]).save(job.folder / _WITHHELD_FILE)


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
    for done in skip_gram.passes(state["vectors"], job.seed, int(state["passes"][0]), rank):
        if workers > 1:
            summed(state["vectors"])[:] /= workers
        state["passes"][0] = done
        if checkpoints.is_due():
            checkpoints.save(state)
    checkpoints.save(state)


def _share_of_pairs(folder: Path, keys: Keys, rank: int, workers: int) -> Ints:
    index = KeyIndex.of(keys)
    withheld = Table.load(folder / _WITHHELD_FILE) if (folder / _WITHHELD_FILE).exists() else None
    kept = [np.zeros((3, 0), np.int32)]
    for batch in (b for path in sorted(folder.glob("pairs-*")) for b in pq.ParquetFile(path).iter_batches(2**20)):
        tag, other, posts = (batch[name].to_numpy() for name in ("tag", "other", "posts"))
        if withheld:
            posts = posts - withheld.get(combine(tag, other))[:, 0].astype(posts.dtype)
        first, second = index.find(tag), index.find(other)
        is_mine = (first >= 0) & (second >= 0) & (posts > 0) & ((first + second) % workers == rank)
        kept.append(np.stack([first, second, posts])[:, is_mine])
    pairs = np.hstack(kept)
    kept.clear()
    release_memory()
    return pairs
