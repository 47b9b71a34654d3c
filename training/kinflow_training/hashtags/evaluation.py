"""The Instagram paper's Table 6, on the home's own posts, beside co-occurrence and the default recommender."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from kinflow_streams.journal.journal import Journal
from kinflow_training.hashtags.queries import CUTS, hide_latest, hide_uses, recalls
from kinflow_training.hashtags.rankings import Ranking, Rankings, by_mean_vector
from kinflow_training.hashtags.recipes import recipe_vectors
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS
from kinflow_training.job import TooLittleDataError
from kinflow_training.result_table import ResultTable

_DEFAULT_DIMENSIONS = 64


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


def _methods(training: TagSets, dimensions: Sequence[int], epochs: int, seed: int) -> Iterator[tuple[str, Ranking]]:
    rankings = Rankings(training)
    yield "popularity", rankings.by_popularity
    for recipe, name in (("bag", "bag of hashtags"), ("pairs", "hashtag pairs")):
        for size in dimensions:
            yield f"{name}, {size}", partial(by_mean_vector, recipe_vectors(recipe, training, size, seed, epochs))
    yield "co-occurrence", partial(rankings.by_default, None)
    reranker = fit_reranker(training, recipe_vectors("default", training, _DEFAULT_DIMENSIONS, seed), seed)
    yield "default", partial(rankings.by_default, reranker)
