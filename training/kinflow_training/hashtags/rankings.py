"""Each way of recommending, as it would answer if the store held only some posts."""

from collections.abc import Callable, Sequence
from heapq import nlargest
from itertools import compress

from kinflow_training.hashtags.past_statistics import PastStatistics
from kinflow_training.hashtags.reranking.reranker import Reranker
from kinflow_training.hashtags.statistics import co_occurrence_scores
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors, best

DEPTH = 10  # of an answer, once the given tags are taken out

Ranking = Callable[[list[str]], Sequence[str]]


def by_mean_vector(vectors: TagVectors, given: list[str]) -> list[str]:
    return [vectors.tags[row] for row in best(vectors.cosines(given), DEPTH + len(given))]


class Rankings:
    def __init__(self, past: TagSets) -> None:
        self._statistics = PastStatistics(past)
        self._popular = [past.tags[row] for row in best(past.posts, 200) if past.posts[row] >= MIN_POSTS]

    def by_popularity(self, given: list[str]) -> list[str]:
        return self._popular

    def by_default(self, reranker: Reranker | None, given: list[str]) -> list[str]:
        """With no reranker, by co-occurrence."""
        statistics = self._statistics
        scores = reranker.scores(given, statistics) if reranker else co_occurrence_scores(statistics.related(given))
        allowed = compress(scores, statistics.posts_if_allowed(list(scores)))
        ranked = nlargest(DEPTH + len(given), allowed, key=scores.__getitem__)
        return list(dict.fromkeys([*ranked, *self._popular]))
