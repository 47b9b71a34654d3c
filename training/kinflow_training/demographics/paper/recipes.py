"""The paper's feature sets and classifiers, in any combination and by recipe name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from kinflow_features.labels import CLASSES, SHARES, hiding
from kinflow_features.scores.propagation import Propagation
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints, Keys, Mask
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.fitted import Validation
from kinflow_training.demographics.metrics import measure
from kinflow_training.demographics.model import SHARES_FILE, teaches_minors
from kinflow_training.demographics.paper.calibration import calibrated
from kinflow_training.demographics.paper.classifiers import (
    MOST_WORDS,
    VALIDATION_FOLDS,
    estimator_logits,
    network_logits,
)
from kinflow_training.demographics.paper.cumulative import cumulative_features
from kinflow_training.demographics.paper.label_propagation import Gamma, ensemble_features, propagate
from kinflow_training.registry import Metrics

CUMF, EMB, LP = "CumF", "Emb", "LabelProp"
_CUMF_COMPONENTS = 64


@dataclass(frozen=True)
class FittedSnapshot:
    keys: Keys
    everyone: Floats
    validation: Validation
    metrics: Metrics

    def shares(self, rows: Ints) -> Floats:
        return np.asarray(self.everyone[rows])

    def save(self, folder: Path) -> None:
        scored = self.everyone.any(axis=1)
        Table.of(self.keys[scored], self.everyone[scored]).save(folder / SHARES_FILE)


class Paper:
    def __init__(self, data: Data, labels: Ints) -> None:
        self._data, self._labels = data, labels

    def recipe(self, name: str) -> FittedSnapshot:
        job = self._data.job
        strategies: dict[str, Propagation | Gamma] = {
            "propagation": Propagation.constant(job.alpha, job.steps),
            "beta": Propagation.beta(job.beta, job.steps),
            "gamma": Gamma(job.gamma, job.steps),
        }
        if name in strategies:
            return self._propagation(strategies[name])
        if name == "logistic":
            return self.estimator("logistic regression", CUMF)
        return self.network(*(CUMF, EMB, LP) * ("mlp" in name), reads_words="cnn" in name)

    def estimator(self, name: str, *features: str) -> FittedSnapshot:
        has_input, needs = self._needs(features)
        users, learned = self._data.learners(self._labels, has_input, needs)
        dense = [name for name in features if name != CUMF]
        inputs = self._dense(dense) if dense else None
        if CUMF in features:  # its blocks have length 1, so the others are brought near that
            blocks = [self._cumulative] + (
                [] if inputs is None else [sparse.csr_array(inputs / inputs.shape[1] ** 0.5)]
            )
            inputs = sparse.hstack(blocks, "csr")
        return self._finish(estimator_logits(name, inputs, self._labels, users), users, has_input[:, None] & learned)

    def network(self, *features: str, reads_words: bool = False) -> FittedSnapshot:
        has_input, needs = self._needs(features)
        if reads_words:
            has_words = self._words.is_not_null().to_numpy()
            self._data.learners(self._labels, has_words, "text")
            has_input = has_input | has_words
        users, learned = self._data.learners(self._labels, has_input, needs)
        dense, words = self._dense(features) if features else None, self._words if reads_words else None
        logits = network_logits(self._data.job, dense, words, self._labels, users)
        return self._finish(logits, users, has_input[:, None] & learned)

    def _propagation(self, strategy: Propagation | Gamma) -> FittedSnapshot:
        graph, labels = self._data.graph, self._labels
        users, learned = self._data.learners(labels, self._data.has_links, "follows")
        validation = users[::VALIDATION_FOLDS]
        shares = propagate(graph, strategy, labels, np.arange(len(labels)))
        held_out = propagate(graph, strategy, hiding(labels, validation), validation)
        shares[validation] = held_out
        is_reached = np.repeat(np.column_stack([shares[:, c].any(axis=1) for c in SHARES]), CLASSES, axis=1)
        return self._finish(np.log(shares + 0.02), users, is_reached & learned)

    def _finish(self, logits: Floats, users: Ints, is_served: Mask) -> FittedSnapshot:
        validation, labels = users[::VALIDATION_FOLDS], self._labels
        shares = calibrated(logits, labels, validation) * is_served
        held_out = Validation(validation, shares[validation])
        metrics = measure(held_out.shares, labels[validation], self._data.job.max_p_minor, teaches_minors(labels))
        return FittedSnapshot(self._data.graph.keys, shares, held_out, {"labelled_users": len(users), **metrics})

    def _needs(self, features: Sequence[str]) -> tuple[Mask, str]:
        """Who has any of these features, and what that takes."""
        has_input = self._data.has_links & (EMB in features or LP in features)
        if CUMF in features:
            return has_input | (np.diff(self._cumulative.indptr) > 0), "follows, likes or text that others share"
        return has_input, "follows"

    def _dense(self, features: Sequence[str]) -> Floats:
        blocks = {CUMF: lambda: self._components, EMB: lambda: self._data.vectors, LP: lambda: self._ensemble}
        inputs = np.hstack([blocks[name]() for name in features], dtype=np.float32)
        return np.asarray((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-3))

    @cached_property
    def _cumulative(self) -> sparse.csr_array:
        return cumulative_features(self._data)

    @cached_property
    def _components(self) -> Floats:
        """The cumulative features, short enough for an MLP."""
        if not self._cumulative.nnz:
            return np.zeros((len(self._labels), 1))
        return np.asarray(
            randomized_svd(self._cumulative, _CUMF_COMPONENTS, random_state=0)[0] * len(self._labels) ** 0.5
        )

    @cached_property
    def _ensemble(self) -> Floats:
        features = ensemble_features(self._data.graph, self._labels, np.random.default_rng(self._data.job.seed))
        return features.reshape(len(features), -1)

    @cached_property
    def _words(self) -> pl.Series:
        everyone = pl.DataFrame({"user": self._data.graph.keys})
        return everyone.join(self._data.corpus.latest_words(MOST_WORDS), "user", "left", maintain_order="left")["words"]
