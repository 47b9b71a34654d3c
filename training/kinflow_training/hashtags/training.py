"""The hashtag training job."""

from functools import partial

import polars as pl

from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Keys
from kinflow_streams.journal.journal import Journal
from kinflow_training.alignment import aligned
from kinflow_training.hashtags.bag import word2vec_vectors
from kinflow_training.hashtags.exam import record, set_exam
from kinflow_training.hashtags.judging import judge, judge_by_stand_ins
from kinflow_training.hashtags.pair_embedding import train_pair_vectors, withhold
from kinflow_training.hashtags.promoted import Promoted, TagModel
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.skip_gram import random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors
from kinflow_training.job import Findings, Job, TooLittleDataError
from kinflow_training.registry import Registry


def run(job: Job, journal: Journal) -> Findings:
    counts, sets, champion = _tag_counts(job), TagSets.load(journal), Promoted(Registry(job.registry)).model()
    record(sets, job.output)
    if exam := set_exam(sets, champion, job.seed):
        sets = exam.training
        withhold(job, exam.withheld)
    _fit(job, counts, sets, champion)
    own = TagModel(job.output, job.recipe)
    checks = judge(exam, own, champion) if exam and champion else judge_by_stand_ins(sets, own, champion, job.seed)
    return Findings({"tags": len(counts), "dimensions": job.dimensions, "posts": len(sets)}, checks)


def _tag_counts(job: Job) -> pl.DataFrame:
    counts = (
        pl.read_parquet(sorted(job.folder.glob("tags-*")), glob=False).filter(pl.col("posts") >= MIN_POSTS).sort("tag")
    )
    if len(counts) < 2:
        raise TooLittleDataError(
            f"It needs two tags with {MIN_POSTS} posts each, and has {len(counts)}. Ingest more posts."
        )
    if not counts["pairs"].sum():
        raise TooLittleDataError("It needs posts with two tags or more, and has none. Ingest more posts.")
    return counts


def _fit(job: Job, counts: pl.DataFrame, sets: TagSets, champion: TagModel | None) -> None:
    """The vectors start from the champion's, and are rotated back onto them."""
    tags, keys = counts["tag"].to_list(), counts["key"].to_numpy()
    is_same_method = champion and (champion.recipe == "bag") == (job.recipe == "bag")
    starting = partial(_start, keys, champion if is_same_method else None, job)
    if job.recipe == "bag":
        trained = word2vec_vectors(sets.on_tags(tags, keys), starting()[0], job.seed)
    else:
        trained = train_pair_vectors(job, counts, starting)
    trained = aligned(keys, trained, champion.vectors.table() if champion else None)
    vectors = TagVectors(tags, keys, counts["posts"].to_numpy(), trained)
    vectors.save(job.output)
    if job.recipe == "default" and (reranker := fit_reranker(sets, vectors, job.seed)):
        reranker.save(job.output)


def _start(keys: Keys, last: TagModel | None, job: Job) -> tuple[Floats, bool]:
    """The vectors to start from, and whether most of them are trained already."""
    start = random_vectors(len(keys), job.dimensions, job.seed)
    previous = last.vectors.table() if last else Table.empty()
    if previous.values.shape[1] != job.dimensions:
        return start, False
    is_old = previous.has(keys)
    start[is_old] = previous.get(keys[is_old])
    return start, bool(is_old.mean() > 0.5)
