"""The hashtag training job."""

import polars as pl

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
    tags, keys = counts["tag"].to_list(), counts["key"].to_numpy()
    start, is_warm = random_vectors(len(tags), job.dimensions, job.seed), False
    registry = Registry(job.registry)
    last = registry.promoted(HASHTAGS)
    previous = TagVectors.load(last).table() if last else None
    is_same_method = last and (registry.card(HASHTAGS, last.name).recipe == "bag") == (job.recipe == "bag")
    if previous and is_same_method and previous.values.shape[1] == job.dimensions:
        is_old = previous.has(keys)
        start[is_old], is_warm = previous.get(keys[is_old]), bool(is_old.mean() > 0.5)
    if job.recipe == "bag":
        from kinflow_training.hashtags.bag import word2vec_vectors

        trained = word2vec_vectors(TagSets.load(journal).on_tags(tags, keys), start, job.seed)
    else:
        trained = train_pair_vectors(job, counts, start, is_warm)
    return TagVectors(tags, keys, counts["posts"].to_numpy(), aligned(keys, trained, previous))
