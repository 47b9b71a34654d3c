"""The paper's other uses of tag vectors, and trends."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from kinflow_features.feeds.charts import TRENDING
from kinflow_streams.arrays import Floats
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_training.errors import ClusterSizeError, NoVectorError
from kinflow_training.hashtags.live_statistics import LiveStatistics
from kinflow_training.hashtags.promoted import Promoted
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors

MOST_CLUSTERED = 2000


class Clustering(NamedTuple):
    tags: list[str]
    linkage: Floats  # as SciPy gives it
    groups: list[list[str]]


class Explorer:
    def __init__(self, live: LiveStatistics, promoted: Promoted) -> None:
        self._live, self._promoted = live, promoted

    def trending(self, top: int = 10) -> list[tuple[str, float]]:
        """By rise over each tag's usual rate."""
        return self._live.first_allowed(self._live.chart(TRENDING).items(), top)

    def similarity(self, first: str, second: str) -> float:
        vectors = self._promoted.vectors()
        one, other = vectors.directions[vectors.known_rows(_known(vectors, [first, second]))]
        return float(np.clip(one @ other, -1, 1))

    def similar(self, tags: Sequence[str], top: int = 10, minus: Sequence[str] = ()) -> list[tuple[str, float]]:
        """The tags nearest to the sum of `tags` less `minus`, by cosine."""
        vectors = self._promoted.vectors()
        tags, minus = _known(vectors, tags), _known(vectors, minus)
        cosines = vectors.cosines(tags, minus)
        ranked = ((vectors.tags[row], float(cosines[row])) for row in np.argsort(-cosines))
        return self._live.first_allowed((item for item in ranked if item[0] not in (*tags, *minus)), top)

    def cluster(self, tags: Sequence[str] = (), top: int = 40, groups: int = 8) -> Clustering:
        """Average linkage on cosine distance, of these tags or of the `top` most used."""
        from scipy.cluster import hierarchy

        vectors = self._promoted.vectors()
        if not tags:
            tags = [tag for tag, _ in self._live.first_allowed(((vectors.tags[row], 0) for row in vectors.by_use), top)]
        tags = list(dict.fromkeys(_known(vectors, tags)))
        if not 2 <= len(tags) <= MOST_CLUSTERED:
            raise ClusterSizeError(f"Clustering takes 2 to {MOST_CLUSTERED:,} tags, and has {len(tags):,}.")
        linkage = hierarchy.linkage(vectors.directions[vectors.known_rows(tags)], "average", "cosine")
        group_of, found = hierarchy.fcluster(linkage, groups, "maxclust"), defaultdict(list)
        for leaf in hierarchy.leaves_list(linkage):
            found[group_of[leaf]].append(tags[leaf])
        return Clustering(tags, linkage, list(found.values()))

    def distance(self, first: Sequence[str], second: Sequence[str]) -> float:
        """Word Mover's Distance between two posts' tags. Those without a vector are left out."""
        vectors = self._promoted.vectors()
        posts = [
            [tag for tag in dict.fromkeys(map(normalise_tag, post)) if tag in vectors.rows] for post in (first, second)
        ]
        if not all(posts):
            raise NoVectorError(
                f"Each post needs a tag with a vector: one that had {MIN_POSTS} posts at the last training."
            )
        tags = sorted({*posts[0], *posts[1]})
        return float(_keyed_vectors(tags, vectors.vectors[vectors.known_rows(tags)]).wmdistance(*posts))

    def export(self, path: Path, binary: bool = False) -> int:
        """In word2vec's format, most used first, which has no room for white space in a tag: it is percent-encoded."""
        vectors = self._promoted.vectors()
        tags = [re.sub(r"[\s%]", lambda found: quote(found[0]), vectors.tags[row]) for row in vectors.by_use]
        _keyed_vectors(tags, vectors.vectors[vectors.by_use]).save_word2vec_format(str(path.absolute()), binary=binary)
        return len(tags)


def _known(vectors: TagVectors, written: Sequence[str]) -> list[str]:
    tags = [normalise_tag(tag) for tag in written]
    for tag in tags:
        if tag not in vectors.rows:
            raise NoVectorError(
                f"{tag!r} has no vector. A tag gets one from the first training after it has {MIN_POSTS} posts."
            )
    return tags


def _keyed_vectors(tags: list[str], vectors: Floats) -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors(tags, vectors)
    return keyed
