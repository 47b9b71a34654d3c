"""Holds a new hashtag model against the popular tags and the champion, on posts that neither trained on."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from kinflow_streams.arrays import Floats
from kinflow_training.cards import Check
from kinflow_training.gate import LEAST_CASES, Measure
from kinflow_training.hashtags.exam import Exam
from kinflow_training.hashtags.promoted import TagModel
from kinflow_training.hashtags.queries import reciprocal_ranks
from kinflow_training.hashtags.rankings import Ranking, Rankings, by_mean_vector
from kinflow_training.hashtags.recipes import recipe_vectors
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.tag_sets import TagSets

_MEASURE = Measure("reciprocal rank", is_loss=False)
_STAND_IN_USES, _STAND_IN_QUERIES, _STAND_IN_EXAM = 45_000, 1500, 500


def judge(exam: Exam, own: TagModel, champion: TagModel) -> list[Check]:
    rankings = Rankings(exam.training)

    def marks(model: TagModel) -> Floats:
        if model.recipe == "default":
            return reciprocal_ranks(partial(rankings.by_default, model.reranker), exam.queries)
        return reciprocal_ranks(partial(by_mean_vector, model.vectors), exam.queries)

    return _checks(marks, reciprocal_ranks(rankings.by_popularity, exam.queries), own, champion, "{}")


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
        return reciprocal_ranks(_stand_in(exam.training, rankings, recipe, dimensions, seed), exam.queries)

    guess = reciprocal_ranks(rankings.by_popularity, exam.queries)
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
    vectors = recipe_vectors(recipe, training, dimensions, seed)
    if recipe != "default":
        return partial(by_mean_vector, vectors)
    return partial(rankings.by_default, fit_reranker(training, vectors, seed, _STAND_IN_QUERIES))
