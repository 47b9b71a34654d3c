"""The most used tags' vectors, as a map and as a dendrogram."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from kinflow.queries import Queries
from kinflow_features.serving.views import HASHTAG_EMBEDDING
from kinflow_streams.errors import KinflowError

if TYPE_CHECKING:
    from kinflow_streams.arrays import Floats  # it brings Numba

_MAPPED, _IN_DENDROGRAM, _GROUPS = 150, 30, 8


class TagMap:
    """Which tags may be shown is asked every time. Only their places are kept, since those take a second."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._vectors: Floats = np.zeros(0)
        self._places: Floats = np.zeros(0)

    def draw(self, queries: Queries) -> dict[str, Any]:
        with self._lock:
            tags, _, groups = queries.explorer.cluster(top=_MAPPED, groups=_GROUPS)
            stored = queries.lookup.columns(HASHTAG_EMBEDDING, tags, ["vector"])["vector"]
            if None in stored or len({len(vector) for vector in stored}) > 1:
                raise KinflowError("The new tag vectors are not all published yet. Try again in a moment.")
            if not np.array_equal(vectors := np.array(stored), self._vectors):
                self._vectors, self._places = vectors, _places(vectors)
            group_of = {tag: number for number, group in enumerate(groups) for tag in group}
            points = [
                {"tag": tag, "x": x, "y": y, "group": group_of[tag]}
                for tag, (x, y) in zip(tags, self._places.tolist(), strict=True)
            ]
            leaves, linkage, _ = queries.explorer.cluster(tags[:_IN_DENDROGRAM])
        return {"points": points, "dendrogram": _dendrogram(leaves, linkage)}


def _places(vectors: "Floats") -> "Floats":
    from sklearn.manifold import TSNE

    perplexity = min(20, max(1, len(vectors) // 4))
    layout = TSNE(perplexity=perplexity, metric="cosine", method="exact", init="random", random_state=0)
    return np.asarray(layout.fit_transform(vectors))


def _dendrogram(tags: list[str], linkage: "Floats") -> dict[str, Any]:
    """Each join is a bracket of four points: their places along the leaves, and their cosine distances."""
    from scipy.cluster import hierarchy

    tree = hierarchy.dendrogram(linkage, labels=tags, no_plot=True)
    places = (np.array(tree["icoord"]) - 5) / 10  # SciPy puts the leaves at 5, 15, 25
    return {"leaves": tree["ivl"], "places": places.tolist(), "distances": np.array(tree["dcoord"]).tolist()}
