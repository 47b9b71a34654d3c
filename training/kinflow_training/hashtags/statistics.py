"""What a recommender needs to know of tags as they are now."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from kinflow_streams.arrays import Ints

_SMOOTHING = 5


class Related(NamedTuple):
    posts: int
    tags: Sequence[str]
    shared: Sequence[int]


class Statistics(Protocol):
    def related(self, tags: Sequence[str]) -> list[Related]: ...

    def posts_if_allowed(self, tags: Sequence[str]) -> Ints:
        """0 for a tag that may not be suggested."""


def share(shared: Any, posts: Any) -> Any:
    """The chance that a post with a tag has another, drawn towards 0 where the tag has few posts."""
    return shared / (posts + _SMOOTHING)


def co_occurrence_scores(rows: Sequence[Related]) -> dict[str, float]:
    """Each tag's `share`, summed over the given tags.

    >>> co_occurrence_scores([Related(15, ["sea", "sun"], [10, 5]), Related(5, ["sea"], [5])])
    {'sea': 1.0, 'sun': 0.25}
    """
    scores: dict[str, float] = {}
    for row in rows:
        for tag, shared in zip(row.tags, row.shared, strict=True):
            scores[tag] = scores.get(tag, 0) + share(shared, row.posts)
    return scores
