"""A query's candidates and their features. Training and serving both call this."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import compress

import numpy as np

from kinflow_streams.arrays import Floats, Ints, vectorised_kernel
from kinflow_training.hashtags.reranking.past_posts import PastPosts
from kinflow_training.hashtags.reranking.spelling import shared_letters, spelt_alike
from kinflow_training.hashtags.statistics import Related, Statistics, co_occurrence_scores, share
from kinflow_training.hashtags.vectors import TagVectors, best

MOST_GIVEN = 30
_FROM_PAIRS, _FROM_POSTS, _FROM_VECTORS, _FROM_POPULAR = 20, 40, 15, 10
_SPELT = 4  # given tags whose look-alikes are candidates
_SEARCHED = 8000  # the most used tags, whose vectors a query is compared with


class Candidates:
    def __init__(self, vectors: TagVectors, past: PastPosts) -> None:
        self.vectors, self.past = vectors, past
        self._searched = vectors.directions[vectors.by_use[:_SEARCHED]]

    def describe(
        self, given: Sequence[str], statistics: Statistics, extra: Sequence[str] = (), prefix: str = ""
    ) -> tuple[list[str], Floats]:
        """`given` holds 1 to `MOST_GIVEN` tags. The candidates include `extra`, and all start with `prefix`.

        Some may not be allowed: the caller checks those that it keeps.
        """
        vectors, related, known = self.vectors, statistics.related(given), self.vectors.known_rows(given)
        vote_rows, voted, votes = self.past.votes(known)
        totals = _column_sums(votes) + 1e-6
        rows = [voted[1:][best(_products(votes[1:], 1 / totals[:4]), _FROM_POSTS)], vectors.by_use[:_FROM_POPULAR]]
        if len(known):
            nearness = _products(self._searched, vectors.directions[known].sum(axis=0))
            rows.append(vectors.by_use[best(nearness, _FROM_VECTORS + len(known))])
        paired = co_occurrence_scores(related)
        names = nlargest(_FROM_PAIRS + len(given), paired, key=paired.__getitem__)
        names += [vectors.tags[row] for row in np.concatenate(rows).tolist()]
        names += [tag for word in given[:_SPELT] for tag in spelt_alike(vectors, word)]
        names = [tag for tag in dict.fromkeys([*names, *extra]) if tag not in given and tag.startswith(prefix)]

        ids = np.array([vectors.rows.get(tag, -1) for tag in names], np.int64)
        posts = vectors.posts[ids]  # near enough, and it saves a read of the store for each
        if (ids < 0).any():
            posts[ids < 0] = statistics.posts_if_allowed(list(compress(names, ids < 0)))
            names, ids, posts = list(compress(names, posts)), ids[posts > 0], posts[posts > 0]
        is_old = (ids >= 0)[:, None]
        own = votes[vote_rows[ids]] * is_old
        cosines = vectors.directions[ids] @ vectors.directions[known].T if len(known) else np.zeros((len(ids), 1))
        given_posts = [row.posts for row in related]
        query = np.log1p(
            [len(given), min(given_posts), max(given_posts), *totals[[0, 2, 3, 4, 5]], len(known) / len(given)]
        )
        columns = [
            _pair_features(related, names, posts),
            *(np.log(own + 1e-3), np.log(own / totals + 1e-4), np.log1p(posts)[:, None], is_old),
            is_old * np.column_stack([self.past.company[ids], cosines.mean(axis=1), cosines.max(axis=1)]),
            shared_letters(names, given),
            np.broadcast_to(query, (len(names), len(query))),
        ]
        return names, np.hstack(columns, dtype=np.float32)


def _pair_features(related: Sequence[Related], names: Sequence[str], posts: Ints) -> Floats:
    places = {tag: n for n, tag in enumerate(names)}
    shared = np.zeros((len(related), len(names) + 1), np.float32)  # the last column takes what is no candidate
    for n, row in enumerate(related):
        shared[n, [places.get(tag, -1) for tag in row.tags]] = row.shared
    shared = shared[:, :-1]
    forward, backward = (
        share(shared, np.array([[row.posts] for row in related])),
        share(shared, np.maximum(posts, shared)),
    )
    sums = np.array(
        [forward.sum(axis=0), forward.max(axis=0), backward.sum(axis=0), (forward * backward).sum(axis=0) ** 0.5]
    )
    return np.column_stack([np.log(sums.T + 1e-3), (shared > 0).mean(axis=0)])


# BLAS would wake its threads for these, which is slower and far less steady.
@vectorised_kernel
def _products(rows: Floats, vector: Floats) -> Floats:
    products = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        total = np.float32(0)
        for i in range(len(vector)):
            total += rows[n, i] * vector[i]
        products[n] = total
    return products


@vectorised_kernel
def _column_sums(rows: Floats) -> Floats:
    sums = np.zeros(rows.shape[1], np.float32)
    for n in range(len(rows)):
        for i in range(len(sums)):
            sums[i] += rows[n, i]
    return sums
