"""The hashtag training job."""

from functools import partial
from pathlib import Path

import polars as pl

from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Keys
from kinflow_streams.journal.journal import Journal
from kinflow_training.alignment import aligned
from kinflow_training.hashtags.pair_embedding import train_pair_vectors
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.skip_gram import random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors
from kinflow_training.job import Job, TooLittleDataError
from kinflow_training.registry import HASHTAGS, Metrics, Registry


def run(job: Job, journal: Journal) -> Metrics:
    vectors = _train_vectors(job, journal)
    vectors.save(job.output)
    reranker = fit_reranker(TagSets.load(journal), vectors, job.seed) if job.recipe == "default" else None
    if reranker:
        reranker.save(job.output)
    return {"tags": len(vectors.tags), "dimensions": job.dimensions}


def _train_vectors(job: Job, journal: Journal) -> TagVectors:
    """They start from the promoted version's, and are rotated back onto them."""
    counts = (
        pl.read_parquet(sorted(job.folder.glob("tags-*")), glob=False).filter(pl.col("posts") >= MIN_POSTS).sort("tag")
    )
    if len(counts) < 2:
        raise TooLittleDataError(
            f"It needs two tags with {MIN_POSTS} posts each, and has {len(counts)}. Ingest more posts."
        )
    if not counts["pairs"].sum():
        raise TooLittleDataError("It needs posts with two tags or more, and has none. Ingest more posts.")
    keys, registry = counts["key"].to_numpy(), Registry(job.registry)
    last = registry.promoted(HASHTAGS)
    is_same_method = last and (registry.card(HASHTAGS, last.name).recipe == "bag") == (job.recipe == "bag")
    starting = partial(_start, keys, last if is_same_method else None, job)
    if job.recipe == "bag":
        from kinflow_training.hashtags.bag import word2vec_vectors

        trained = word2vec_vectors(
            TagSets.load(journal).on_tags(counts["tag"].to_list(), keys), starting()[0], job.seed
        )
    else:
        trained = train_pair_vectors(job, counts, starting)
    trained = aligned(keys, trained, TagVectors.load(last).table() if last else None)
    return TagVectors(counts["tag"].to_list(), keys, counts["posts"].to_numpy(), trained)


def _start(keys: Keys, last: Path | None, job: Job) -> tuple[Floats, bool]:
    """The vectors to start from, and whether most of them are trained already."""
    start = random_vectors(len(keys), job.dimensions, job.seed)
    previous = TagVectors.load(last).table() if last else Table.empty()
    if previous.values.shape[1] != job.dimensions:
        return start, False
    is_old = previous.has(keys)
    start[is_old] = previous.get(keys[is_old])
    return start, bool(is_old.mean() > 0.5)
