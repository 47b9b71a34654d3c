"""The paper's classifiers on any of its feature sets, and by recipe name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinflow_features.labels import hiding
from kinflow_features.scores.propagation import Propagation
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints, Keys, Mask
from kinflow_training.cards import Metrics
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.fitted import Validation
from kinflow_training.demographics.model import SHARES_FILE
from kinflow_training.demographics.paper.calibration import calibrated
from kinflow_training.demographics.paper.classifiers import (
    LOGISTIC,
    VALIDATION_FOLDS,
    estimator_logits,
    network_logits,
)
from kinflow_training.demographics.paper.feature_sets import ALL_SETS, CUMF, FeatureSets
from kinflow_training.demographics.paper.label_propagation import Gamma, Strategy, propagate
from kinflow_training.demographics.shares import by_class, is_predicted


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
    """The models of "Large-scale Gender/Age Prediction of Tumblr Users", fitted to these labels and then calibrated."""

    def __init__(self, data: Data, labels: Ints) -> None:
        self._data, self._labels, self._features = data, labels, FeatureSets(data, labels)

    def recipe(self, name: str) -> FittedSnapshot:
        job = self._data.job
        recipes: dict[str, Callable[[], FittedSnapshot]] = {
            "propagation": lambda: self._propagation(Propagation.constant(job.alpha, job.steps)),
            "beta": lambda: self._propagation(Propagation.beta(job.beta, job.steps)),
            "gamma": lambda: self._propagation(Gamma(job.gamma, job.steps)),
            "logistic": lambda: self.estimator(LOGISTIC, CUMF),
            "mlp": lambda: self.network(*ALL_SETS),
            "cnn": lambda: self.network(reads_words=True),
            "cnn+mlp": lambda: self.network(*ALL_SETS, reads_words=True),
        }
        return recipes[name]()

    def estimator(self, name: str, *sets: str) -> FittedSnapshot:
        has_input, needs = self._features.who_has(sets)
        users, learned = self._data.learners(self._labels, has_input, needs)
        logits = estimator_logits(name, self._features.whole(sets), self._labels, users)
        return self._finish(logits, users, has_input[:, None] & learned)

    def network(self, *sets: str, reads_words: bool = False) -> FittedSnapshot:
        """An MLP on the feature sets, a CNN on the words, or both."""
        has_input, needs = self._features.who_has(sets)
        words = self._features.words if reads_words else None
        if words is not None:
            has_words = words.is_not_null().to_numpy()
            self._data.learners(self._labels, has_words, "text")  # only to refuse too few
            has_input = has_input | has_words
        users, learned = self._data.learners(self._labels, has_input, needs)
        dense = self._features.dense(sets) if sets else None
        logits = network_logits(self._data.job, dense, words, self._labels, users)
        return self._finish(logits, users, has_input[:, None] & learned)

    def _propagation(self, strategy: Strategy) -> FittedSnapshot:
        graph, labels = self._data.graph, self._labels
        users, learned = self._data.learners(labels, self._data.has_links, "follows")
        validation = users[::VALIDATION_FOLDS]
        shares = propagate(graph, strategy, labels, np.arange(len(labels)))
        shares[validation] = propagate(graph, strategy, hiding(labels, validation), validation)
        return self._finish(np.log(shares + 0.02), users, by_class(is_predicted(shares)) & learned)

    def _finish(self, logits: Floats, users: Ints, is_served: Mask) -> FittedSnapshot:
        rows = users[::VALIDATION_FOLDS]
        shares = calibrated(logits, self._labels, rows) * is_served
        validation = Validation(rows, shares[rows])
        metrics = validation.metrics(self._labels, len(users), self._data.job.max_p_minor)
        return FittedSnapshot(self._data.graph.keys, shares, validation, metrics)
