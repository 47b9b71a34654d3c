"""Suggests tags for a post."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.views import HASHTAG_STATS
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.registry import Registry

_COSINE_WEIGHT = 0.05


class Recommender:
    """Ranks by the share of each given tag's posts that also have the candidate, then by the embedding's cosine."""

    def __init__(self, lookup: Lookup, registry: Registry) -> None:
        self._lookup = lookup
        version = registry.promotions().get("hashtags")
        self._vectors = TagVectors.load(registry.folder("hashtags", version)) if version else None

    def recommend(self, written: Sequence[str], top: int) -> list[tuple[str, float]]:
        given = list(dict.fromkeys(map(normalise_tag, written)))
        scores: Counter[str] = Counter()
        stats = self._lookup.columns(HASHTAG_STATS, given, ["posts", "related", "related_posts"])
        for posts, related, shared in zip(*stats.values(), strict=True):
            scores.update({tag: count / posts for tag, count in zip(related or [], shared or [], strict=True)})
        if self._vectors and (rows := [self._vectors.rows[tag] for tag in given if tag in self._vectors.rows]):
            cosines = self._vectors.directions @ self._vectors.directions[rows].mean(axis=0)
            scores.update(
                {
                    self._vectors.tags[row]: _COSINE_WEIGHT * float(cosines[row])
                    for row in np.argsort(-cosines)[: top + len(given)]
                }
            )
        return [(tag, score) for tag, score in scores.most_common() if tag not in given][:top]
