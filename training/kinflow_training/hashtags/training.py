"""The hashtag training job."""

import numpy as np
import polars as pl

from kinflow_streams.journal.journal import Journal
from kinflow_training.hashtags.pair_embedding import train_pair_vectors
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.job import Job, TooLittleDataError
from kinflow_training.registry import Metrics

MIN_POSTS = 3
DIMENSIONS = 64


def train(job: Job, journal: Journal) -> Metrics:
    tags = (
        pl.read_parquet(sorted(job.folder.glob("tags-*.parquet")), glob=False)
        .filter(pl.col("posts") >= MIN_POSTS)
        .sort("tag")
    )
    if len(tags) < 2:
        raise TooLittleDataError(
            f"It needs two tags with {MIN_POSTS} posts each, and has {len(tags)}. Ingest more posts."
        )
    start = (np.random.default_rng(job.seed).random((len(tags), DIMENSIONS), np.float32) - 0.5) / DIMENSIONS**0.5
    vectors = train_pair_vectors(job, tags, start, is_warm=False)
    TagVectors(tags["tag"].to_list(), tags["key"].to_numpy(), vectors).save(job.output)
    return {"tags": len(tags)}
