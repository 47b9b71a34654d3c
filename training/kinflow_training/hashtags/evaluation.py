"""The Instagram paper's Table 6, on the home's own posts, beside co-occurrence and the default recommender."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from kinflow_streams.arrays import Ints
from kinflow_streams.journal.journal import Journal
from kinflow_training.hashtags.bag import word2vec_vectors
from kinflow_training.hashtags.rankings import DEPTH, Ranking, Rankings, by_mean_vector
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.skip_gram import pair_vectors, random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors
from kinflow_training.job import TooLittleDataError
from kinflow_training.result_table import ResultTable

CUTS = (1, 2, 3, 5, DEPTH)
_HIDDEN_SHARE = 0.1
_MOST_QUERIES = 5000
_DEFAULT_DIMENSIONS = 64

Query = tuple[list[str], str]  # the given tags, and the hidden one


def evaluate(journal: Journal, dimensions: Sequence[int], epochs: int, seed: int) -> list[ResultTable]:
    sets, rng = TagSets.load(journal), np.random.default_rng(seed)
    order = "time" if sets.is_dated else "order of arrival, since the posts are undated"
    splits = {
        "paper_split": ("the paper's split: a tenth of the tag uses hidden", hide_uses),
        "time_split": (f"split by {order}: one tag hidden in the last tenth of posts", hide_latest),
    }
    tables = []
    for name, (title, split) in splits.items():
        training, queries = split(sets, rng)
        if not queries:
            raise TooLittleDataError(
                f"Evaluation needs posts with several tags that have {MIN_POSTS} posts each. Ingest more."
            )
        rows = [[method, *recalls(rank, queries)] for method, rank in _methods(training, dimensions, epochs, seed)]
        tables.append(
            ResultTable(
                name, f"Recall, {title} ({len(queries):,} queries)", ["method", *(f"R@{k}" for k in CUTS)], rows
            )
        )
    return tables


def hide_uses(sets: TagSets, rng: np.random.Generator) -> tuple[TagSets, list[Query]]:
    """The rest of each post stays in training, and is the query."""
    matrix = sets.matrix.copy()
    hidden = np.flatnonzero(rng.random(matrix.nnz) < _HIDDEN_SHARE)
    matrix.data[hidden] = 0
    matrix.eliminate_zeros()
    training, hidden = replace(sets, matrix=matrix), rng.permutation(hidden)
    posts = np.searchsorted(sets.matrix.indptr, hidden, side="right") - 1
    return training, _queries(
        training, ((training.of(p), tag) for p, tag in zip(posts, sets.matrix.indices[hidden], strict=True))
    )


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
    answers = [([tag for tag in rank(given) if tag not in given], hidden) for given, hidden in queries]
    return [float(np.mean([hidden in answer[:cut] for answer, hidden in answers])) for cut in CUTS]


def _queries(training: TagSets, asked: Iterator[tuple[Ints, int]]) -> list[Query]:
    """Only tags that get a vector take part, as in the paper."""
    is_known = training.posts >= MIN_POSTS
    usable = ((given[is_known[given]], hidden) for given, hidden in asked if is_known[hidden] and is_known[given].any())
    return [
        ([training.tags[tag] for tag in given], training.tags[hidden])
        for given, hidden in islice(usable, _MOST_QUERIES)
    ]


def _methods(training: TagSets, dimensions: Sequence[int], epochs: int, seed: int) -> Iterator[tuple[str, Ranking]]:
    known, rankings = training.take_tags(np.flatnonzero(training.posts >= MIN_POSTS)), Rankings(training)
    as_vectors = partial(TagVectors, known.tags, known.keys, known.posts)
    yield "popularity", rankings.by_popularity
    for size in dimensions:
        bag = word2vec_vectors(known, random_vectors(len(known.tags), size, seed), seed, epochs)
        yield f"bag of hashtags, {size}", partial(by_mean_vector, as_vectors(bag))
    for size in dimensions:
        yield f"hashtag pairs, {size}", partial(by_mean_vector, as_vectors(pair_vectors(known, size, seed)))
    yield "co-occurrence", partial(rankings.by_default, None)
    reranker = fit_reranker(training, as_vectors(pair_vectors(known, _DEFAULT_DIMENSIONS, seed)), seed)
    yield "default", partial(rankings.by_default, reranker)
