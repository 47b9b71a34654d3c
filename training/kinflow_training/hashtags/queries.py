"""Queries made by hiding one tag of a post, and how well a ranking finds it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from kinflow_streams.arrays import Floats, Ints
from kinflow_training.hashtags.rankings import DEPTH, Ranking
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS

CUTS = (1, 2, 3, 5, DEPTH)
_HIDDEN_SHARE = 0.1
_MOST_QUERIES = 5000

Query = tuple[list[str], str]  # the given tags, and the hidden one


def hide_uses(sets: TagSets, rng: np.random.Generator) -> tuple[TagSets, list[Query]]:
    """The rest of each post stays in training, and is the query."""
    matrix = sets.matrix.copy()
    hidden = np.flatnonzero(rng.random(matrix.nnz) < _HIDDEN_SHARE)
    matrix.data[hidden] = 0
    matrix.eliminate_zeros()
    training, hidden = replace(sets, matrix=matrix), rng.permutation(hidden)
    posts = np.searchsorted(sets.matrix.indptr, hidden, side="right") - 1
    asked = zip(map(training.of, posts), sets.matrix.indices[hidden], strict=True)
    return training, _queries(training, asked)


def hide_latest(sets: TagSets, rng: np.random.Generator) -> tuple[TagSets, list[Query]]:
    cut = round(len(sets) * (1 - _HIDDEN_SHARE))
    training = sets.take_posts(np.arange(cut))
    return training, queries_from(sets, np.arange(cut, len(sets)), training, rng)


def queries_from(sets: TagSets, posts: Ints, training: TagSets, rng: np.random.Generator) -> list[Query]:
    """One tag of each post is hidden."""
    shuffled = (rng.permutation(sets.of(post)) for post in rng.permutation(posts))
    usable = (tags[training.posts[tags] >= MIN_POSTS] for tags in shuffled)
    return _queries(training, ((tags[1:], tags[0]) for tags in usable if len(tags)))


def recalls(rank: Ranking, queries: Sequence[Query]) -> list[float]:
    """At each of the `CUTS`.

    >>> recalls(lambda given: ["beach", "sun", "sea"], [(["beach"], "sea"), (["beach"], "snow")])
    [0.0, 0.5, 0.5, 0.5, 0.5]
    """
    places = _places(rank, queries)
    return [float((places <= cut).mean()) for cut in CUTS]


def reciprocal_ranks(rank: Ranking, queries: Sequence[Query]) -> Floats:
    return 1 / _places(rank, queries)


def _places(rank: Ranking, queries: Sequence[Query]) -> Floats:
    """Of each hidden tag in the answer, from 1; infinite if it is not there."""
    answers = (([tag for tag in rank(given) if tag not in given][:DEPTH], hidden) for given, hidden in queries)
    return np.array([1 + answer.index(hidden) if hidden in answer else np.inf for answer, hidden in answers], float)


def _queries(training: TagSets, asked: Iterator[tuple[Ints, int]]) -> list[Query]:
    """Only tags that get a vector take part, as in the paper."""
    is_known = training.posts >= MIN_POSTS
    usable = ((given[is_known[given]], hidden) for given, hidden in asked if is_known[hidden] and is_known[given].any())
    return [
        ([training.tags[tag] for tag in given], training.tags[hidden])
        for given, hidden in islice(usable, _MOST_QUERIES)
    ]
