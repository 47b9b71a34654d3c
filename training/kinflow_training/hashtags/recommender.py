"""Suggests tags for a post, from the online store and the promoted model's files alone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Literal

import numpy as np

from kinflow_features.feeds.charts import POPULAR, TRENDING
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_streams.limits import MAX_TAGS
from kinflow_training.hashtags.live_statistics import LiveStatistics
from kinflow_training.hashtags.promoted import Promoted, TagModel
from kinflow_training.hashtags.reranking.spelling import completions
from kinflow_training.hashtags.statistics import co_occurrence_scores
from kinflow_training.hashtags.vectors import best

Method = Literal["default", "co-occurrence", "mean-vector"]
Scored = tuple[str, float]

_TRENDING_CANDIDATES, _COMPLETIONS = 5, 40
_RISE_POWER = 0.25
_OWN_WEIGHT, _OWN_CAUTION = 0.3, 5


class Recommender:
    def __init__(self, live: LiveStatistics, promoted: Promoted) -> None:
        self._live, self._promoted = live, promoted

    def recommend(
        self, tags: Sequence[str], top: int = 10, user: str | None = None, prefix: str = "", method: Method = "default"
    ) -> list[Scored]:
        """Best first, never a given tag. Popular tags fill up a short answer, with the score 0."""
        given, prefix = [tag for tag in dict.fromkeys(map(normalise_tag, tags)) if tag], normalise_tag(prefix)
        model = None if method == "co-occurrence" else self._promoted.model()
        if method == "mean-vector" or (model and model.recipe != "default"):
            scores = self._by_mean_vector(given, top, prefix)
        else:
            own, rising = self._live.tags_of(user) if user else {}, self._live.chart(TRENDING)
            if given and model and model.reranker:
                extra = [*islice((tag for tag in rising if tag.startswith(prefix)), _TRENDING_CANDIDATES), *own]
                extra += completions(model.vectors, prefix, _COMPLETIONS) if prefix else []
                scores = model.reranker.scores(given, self._live, extra, prefix)
            else:
                scores = co_occurrence_scores(self._live.related(given[:MAX_TAGS]))
            scores = _as_chances(scores, given, rising, own)
        unwanted = set(given)
        ranked = chain(
            sorted(scores.items(), key=lambda item: (-item[1], item[0])), self._fillers(model, prefix, top, scores)
        )
        wanted = (item for item in ranked if item[0] not in unwanted and item[0].startswith(prefix))
        return self._live.first_allowed(wanted, top)

    def unknown(self, tags: Sequence[str]) -> list[str]:
        """Those that no post has."""
        related = self._live.related([normalise_tag(tag) for tag in tags[:MAX_TAGS]])
        return [tag for tag, found in zip(tags, related, strict=False) if not found.posts]

    def _by_mean_vector(self, given: list[str], top: int, prefix: str) -> dict[str, float]:
        vectors = self._promoted.vectors()
        if not len(vectors.known_rows(given)):
            return {}
        cosines = vectors.cosines(given)
        rows = vectors.known_rows(completions(vectors, prefix, len(cosines))) if prefix else np.arange(len(cosines))
        rows = rows[best(cosines[rows], 10 * top + len(given))]
        return {vectors.tags[row]: float(cosines[row]) for row in rows if cosines[row] > 0}

    def _fillers(self, model: TagModel | None, prefix: str, top: int, scored: Mapping[str, float]) -> Iterator[Scored]:
        older = completions(model.vectors, prefix, 10 * top) if model else []
        for tag in dict.fromkeys(chain(self._live.chart(POPULAR), older, self._live.chart(TRENDING))):
            if tag not in scored:
                yield tag, 0.0


def _as_chances(
    scores: Mapping[str, float], given: Sequence[str], rising: Mapping[str, float], own: Mapping[str, int]
) -> dict[str, float]:
    """Rising tags gain, and the user's own habits take a share that grows with the number of their posts."""
    scores = {tag: score * rising.get(tag, 1) ** _RISE_POWER for tag, score in scores.items() if tag not in given}
    total, uses = sum(scores.values()), sum(own.values())
    weight = _OWN_WEIGHT * uses / (uses + _OWN_CAUTION)
    chances = {tag: (1 - weight) * score / total for tag, score in scores.items() if score}
    return chances | {tag: chances.get(tag, 0) + weight * posts / uses for tag, posts in own.items()}
