"""The views that hold a trained model's vectors."""

from collections.abc import Callable

import numpy as np

from kinflow_features.models import Embedding
from kinflow_features.serving.columns import Columns, vectors, words
from kinflow_features.serving.feeds import ExactFeed
from kinflow_features.serving.views import View
from kinflow_features.structures.names import Names
from kinflow_streams.arrays import Ints, Mask, Rows, with_room
from kinflow_streams.key_index import KeyIndex


class EmbeddingFeed(ExactFeed):
    """A vector is served only while `may_serve` says so: a model outlives deletes and erasures."""

    def __init__(self, view: View, names: Names, may_serve: Callable[[Ints], Mask]) -> None:
        super().__init__(names)
        self.view, self._may_serve = view, may_serve
        self._is_served: Mask = np.zeros(0, bool)
        self.use(None)

    def use(self, embedding: Embedding | None) -> None:
        self.embedding = embedding or Embedding("", np.zeros(0, np.int64), np.zeros((0, 0)))
        self._index = KeyIndex()
        self._index.add(self.embedding.keys)

    def recheck(self, rows: Ints) -> None:
        """Mark those rows whose vector must now appear or go."""
        self.dirty.add(self._turned(rows))

    def republish(self, rows: Ints) -> None:
        self._turned(rows)
        super().republish(rows)

    def is_present(self, rows: Ints) -> Mask:
        return self._index.has(self._names.keys[rows]) & self._may_serve(rows)

    def columns(self, rows: Rows) -> Columns:
        matrix = self.embedding.vectors[self._index.find(self._names.keys[rows])]
        version = words([self.embedding.version], np.zeros(len(rows), int))
        return {"vector": vectors(matrix, np.ones(len(rows), bool)), "embedding_version": version}

    def _turned(self, rows: Ints) -> Ints:
        self._is_served = with_room(self._is_served, len(self._names))
        turned: Ints = rows[self._is_served[rows] != self.is_present(rows)]
        self._is_served[turned] ^= True
        return turned
