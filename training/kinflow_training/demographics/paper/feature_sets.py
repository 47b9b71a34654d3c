"""The paper's feature sets, with a row for every user. Each is computed when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from kinflow_streams.arrays import Floats, Ints, Mask
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.paper.classifiers import MOST_WORDS
from kinflow_training.demographics.paper.cumulative import cumulative_features
from kinflow_training.demographics.paper.label_propagation import ensemble_features

CUMF, EMB, LP = ALL_SETS = "CumF", "Emb", "LabelProp"
_CUMF_COMPONENTS = 64


class FeatureSets:
    def __init__(self, data: Data, labels: Ints) -> None:
        self._data, self._labels = data, labels

    def who_has(self, sets: Sequence[str]) -> tuple[Mask, str]:
        """Who has any of these features, and what that takes."""
        has_input = self._data.has_links & (EMB in sets or LP in sets)
        if CUMF in sets:
            return has_input | (np.diff(self._cumulative.indptr) > 0), "follows, likes or text that others share"
        return has_input, "follows"

    def dense(self, sets: Sequence[str]) -> Floats:
        """Standardised, and short enough for an MLP."""
        blocks = {CUMF: lambda: self._components, EMB: lambda: self._data.vectors, LP: lambda: self._ensemble}
        inputs = np.hstack([blocks[name]() for name in sets], dtype=np.float32)
        return np.asarray((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-3))

    def whole(self, sets: Sequence[str]) -> sparse.csr_array | Floats:
        """With every column of CumF. Its blocks have length 1, so the others are brought near that."""
        if CUMF not in sets:
            return self.dense(sets)
        if not (others := [name for name in sets if name != CUMF]):
            return self._cumulative
        dense = self.dense(others)
        return sparse.hstack([self._cumulative, sparse.csr_array(dense / dense.shape[1] ** 0.5)], "csr")

    @cached_property
    def words(self) -> pl.Series:
        """For the CNN: a list of keys, or null."""
        everyone = pl.DataFrame({"user": self._data.graph.keys})
        return everyone.join(self._data.corpus.latest_words(MOST_WORDS), "user", "left", maintain_order="left")["words"]

    @cached_property
    def _cumulative(self) -> sparse.csr_array:
        return cumulative_features(self._data)

    @cached_property
    def _components(self) -> Floats:
        if not self._cumulative.nnz:
            return np.zeros((len(self._labels), 1))
        directions = randomized_svd(self._cumulative, _CUMF_COMPONENTS, random_state=0)[0]
        return np.asarray(directions * len(self._labels) ** 0.5)

    @cached_property
    def _ensemble(self) -> Floats:
        features = ensemble_features(self._data.graph, self._labels, np.random.default_rng(self._data.job.seed))
        return features.reshape(len(features), -1)
