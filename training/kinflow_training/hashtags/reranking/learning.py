"""Trains the reranker on queries made by hiding one tag of a post."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from kinflow_streams.arrays import Floats
from kinflow_streams.memory import release_memory
from kinflow_training.hashtags.past_statistics import PastStatistics
from kinflow_training.hashtags.reranking.candidates import MOST_GIVEN, Candidates
from kinflow_training.hashtags.reranking.networks import fit_ranker, fit_set_network
from kinflow_training.hashtags.reranking.past_posts import PastPosts
from kinflow_training.hashtags.reranking.reranker import Reranker
from kinflow_training.hashtags.skip_gram import pair_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors

_FOLDS = 10
_MOST_QUERIES, _LEAST_CASES = 36_000, 200
_FORGOTTEN = 0.03  # of tags, kept from each fold's model so that the ranker learns what to do with new ones


def fit_reranker(sets: TagSets, vectors: TagVectors, seed: int, queries: int = _MOST_QUERIES) -> Reranker | None:
    """None if there is too little to learn from."""
    release_memory()
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    cases = [case for case in islice(_cases(sets, vectors.vectors.shape[1], rng), queries) if case]
    if len(cases) < _LEAST_CASES:
        return None
    ranker = fit_ranker(cases, rng)
    del cases
    sets = sets.on_tags(vectors.tags, vectors.keys)
    return Reranker(Candidates(vectors, PastPosts.of(sets.matrix)), ranker, fit_set_network(sets, rng))


def _cases(sets: TagSets, dimensions: int, rng: np.random.Generator) -> Iterator[tuple[Floats, int] | None]:
    """For each query, its candidates' features and the hidden tag's place among them, or None if it is not there.

    Statistics, vectors and index never saw the query's post: dated posts see only earlier folds, others all but theirs.
    """
    folds = np.array_split(np.arange(len(sets)) if sets.is_dated else rng.permutation(len(sets)), _FOLDS)
    for n in reversed(range(_FOLDS // 2 if sets.is_dated else 0, _FOLDS)):
        past = sets.take_posts(np.sort(np.concatenate(folds[:n] + ([] if sets.is_dated else folds[n + 1 :]))))
        is_usable = past.posts >= MIN_POSTS
        known = past.take_tags(np.flatnonzero(is_usable & (rng.random(len(is_usable)) >= _FORGOTTEN)))
        if not known.tags:
            continue
        vectors = TagVectors(known.tags, known.keys, known.posts, pair_vectors(known, dimensions, n))
        candidates, statistics = Candidates(vectors, PastPosts.of(known.matrix)), PastStatistics(past)
        del past, known
        release_memory()
        for post in rng.permutation(folds[n]):
            tags = [sets.tags[tag] for tag in rng.permutation(sets.of(post)) if is_usable[tag]][:MOST_GIVEN]
            for hidden in tags[:2] if len(tags) > 1 else ():
                names, features = candidates.describe([tag for tag in tags if tag != hidden], statistics)
                yield (features.astype(np.float16), names.index(hidden)) if hidden in names else None
