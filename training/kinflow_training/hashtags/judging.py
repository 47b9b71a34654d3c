"""Holds a new hashtag model against the popular tags and the champion, on posts that neither trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec
import numpy as np

from kinflow_streams.arrays import Floats, Ints
from kinflow_streams.clock import UNDATED
from kinflow_training.cards import Check
from kinflow_training.gate import LEAST_CASES, Measure
from kinflow_training.hashtags.evaluation import Query, queries_from
from kinflow_training.hashtags.promoted import TagModel
from kinflow_training.hashtags.rankings import DEPTH, Ranking, Rankings, by_mean_vector
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.skip_gram import pair_vectors, random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors

_SEEN_FILE = "posts-seen.json"
_MEASURE = Measure("reciprocal rank", is_loss=False)
_LEAST_WITHHELD, _MOST_WITHHELD, _MOST_WITHHELD_SHARE = 100, 2000, 0.05
_STAND_IN_USES, _STAND_IN_QUERIES, _STAND_IN_EXAM = 45_000, 1500, 500


class _Seen(msgspec.Struct):
    posts: int
    newest: int


def record(sets: TagSets, folder: Path) -> None:
    """For the day that this version is the champion."""
    (folder / _SEEN_FILE).write_bytes(msgspec.json.encode(_Seen(len(sets), int(sets.times[-1]) if len(sets) else 0)))


@dataclass(frozen=True)
class Exam:
    training: TagSets
    withheld: TagSets
    queries: list[Query]

    @classmethod
    def on(cls, sets: TagSets, posts: Ints, rng: np.random.Generator) -> "Exam":
        training = sets.take_posts(np.delete(np.arange(len(sets)), posts))
        return cls(training, sets.take_posts(posts), queries_from(sets, posts, training, rng))


def set_exam(sets: TagSets, champion: TagModel | None, seed: int) -> Exam | None:
    """On some of the posts that are new to the champion, which the new version must then leave out. None if few are."""
    if not champion or not (champion.folder / _SEEN_FILE).exists():
        return None
    seen = msgspec.json.decode((champion.folder / _SEEN_FILE).read_bytes(), type=_Seen)
    # A post that was sent again arrives late, but is no newer and adds nothing to the count.
    no_newer = int(np.searchsorted(sets.times, seen.newest, "right")) if seen.newest != UNDATED else 0
    new = np.arange(max(seen.posts, no_newer), len(sets))
    new, rng = new[np.diff(sets.matrix.indptr)[new] > 1], np.random.default_rng([seed, 1])
    count = min(len(new) // 2, int(_MOST_WITHHELD_SHARE * len(sets)), _MOST_WITHHELD)
    exam = Exam.on(sets, rng.permutation(new)[:count], rng) if count >= _LEAST_WITHHELD else None
    return exam if exam and len(exam.queries) >= LEAST_CASES else None


def judge(exam: Exam, own: TagModel, champion: TagModel) -> list[Check]:
    rankings = Rankings(exam.training)

    def marks(model: TagModel) -> Floats:
        if model.recipe == "default":
            return _reciprocal_ranks(partial(rankings.by_default, model.reranker), exam.queries)
        return _reciprocal_ranks(partial(by_mean_vector, model.vectors), exam.queries)

    return _checks(marks, _reciprocal_ranks(rankings.by_popularity, exam.queries), own, champion, "{}")


def judge_by_stand_ins(sets: TagSets, own: TagModel, champion: TagModel | None, seed: int) -> list[Check]:
    """Where the models have seen every post, small ones of their recipes and sizes sit the exam in their place."""
    rng, sizes = np.random.default_rng([seed, 1]), np.diff(sets.matrix.indptr)
    usable = np.flatnonzero(sizes > 1)[::-1]
    sets = sets.take_posts(usable[np.cumsum(sizes[usable]) <= _STAND_IN_USES][::-1])
    sets = sets.take_tags(np.flatnonzero(sets.posts))
    exam = Exam.on(sets, rng.permutation(len(sets))[: min(len(sets) // 5, _STAND_IN_EXAM)], rng)
    rankings = Rankings(exam.training)

    @cache
    def marks(recipe: str, dimensions: int) -> Floats:
        if len(exam.queries) < LEAST_CASES:
            return np.zeros(len(exam.queries))
        return _reciprocal_ranks(_stand_in(exam.training, rankings, recipe, dimensions, seed), exam.queries)

    guess = _reciprocal_ranks(rankings.by_popularity, exam.queries)
    return _checks(lambda m: marks(m.recipe, m.vectors.vectors.shape[1]), guess, own, champion, "the recipe of {}")


def _checks(
    marks: Callable[[TagModel], Floats], guess: Floats, own: TagModel, champion: TagModel | None, rival: str
) -> list[Check]:
    own_marks = marks(own)
    checks = [_MEASURE.against_trivial_guess(own_marks, guess)]
    if champion:
        checks.append(_MEASURE.against_champion(rival.format(champion.folder.name), own_marks, marks(champion)))
    return checks


def _stand_in(training: TagSets, rankings: Rankings, recipe: str, dimensions: int, seed: int) -> Ranking:
    known = training.take_tags(np.flatnonzero(training.posts >= MIN_POSTS))
    if recipe == "bag":
        from kinflow_training.hashtags.bag import word2vec_vectors

        trained = word2vec_vectors(known, random_vectors(len(known.tags), dimensions, seed), seed)
    else:
        trained = pair_vectors(known, dimensions, seed)
    vectors = TagVectors(known.tags, known.keys, known.posts, trained)
    if recipe != "default":
        return partial(by_mean_vector, vectors)
    return partial(rankings.by_default, fit_reranker(training, vectors, seed, _STAND_IN_QUERIES))


def _reciprocal_ranks(rank: Ranking, queries: Sequence[Query]) -> Floats:
    """Of each query's hidden tag; 0 if the answer lacks it."""
    answers = (([tag for tag in rank(given) if tag not in given][:DEPTH], hidden) for given, hidden in queries)
    return np.array([1 / (1 + answer.index(hidden)) if hidden in answer else 0.0 for answer, hidden in answers])
