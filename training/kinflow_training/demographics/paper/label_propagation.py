"""LabelProp in batch: its three strategies, and the features that an ensemble of runs gives."""

from dataclasses import dataclass

import numpy as np

from kinflow_features.labels import CLASSES, SHARES, hiding, known, one_hot
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.signal import Direction, UserFacts
from kinflow_streams.arrays import Floats, Ints

PARTITIONS = 5
_WIDTH = sum(CLASSES)


@dataclass(frozen=True)
class Gamma:
    """The gamma strategy: each step adds the neighbours' mean. Its values grow without bound, so it cannot stream."""

    gamma: float = 0.9
    steps: int = 3
    direction, width, tolerance, settled_tolerance = Direction.NEIGHBOURS, _WIDTH + len(CLASSES), 0.0, 0.0

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        """The scores, then whether each label has reached the user."""
        neighbours = np.repeat(np.maximum(sums[:, :, _WIDTH:], 1), CLASSES, axis=2)
        added = self.gamma * (sums[:, :, :_WIDTH] / neighbours).sum(axis=1)
        scores = np.where(np.repeat(known(users.labels), CLASSES, axis=1), one_hot(users.labels), added)
        return np.column_stack([scores, *(scores[:, classes].any(axis=1) for classes in SHARES)])


def propagate(graph: FixedGraph, strategy: Propagation | Gamma, labels: Ints, rows: Ints) -> Floats:
    """A row of shares for each of these users; zeros for a label that does not reach them."""
    return _normalised(strategy.values(graph.facts(labels, rows), graph.sums(strategy, labels, rows)))


def propagate_by_step(graph: FixedGraph, strategy: Propagation | Gamma, labels: Ints, rows: Ints) -> list[Floats]:
    """What `propagate` gives after 1 step, after 2, and so on."""
    users, sums = graph.facts(labels, rows), graph.sums(strategy, labels, rows)
    return [_normalised(strategy.values(users, sums[:, :steps])) for steps in range(1, strategy.steps + 1)]


def ensemble_features(
    graph: FixedGraph, labels: Ints, rng: np.random.Generator, partitions: int = PARTITIONS
) -> Floats:
    """`features[user, partition, share]`, each from that partition's labels alone; where none reach, the class shares.

    A labelled user's own partition would give their label away, so it is replaced by the mean of the others.
    """
    users, everyone = rng.permutation(np.flatnonzero(labels.any(axis=1))), np.arange(len(labels))
    partition = np.arange(len(users)) % partitions
    prior = _normalised(one_hot(labels[users]).sum(axis=0, keepdims=True))
    features = np.zeros((len(labels), partitions, _WIDTH), np.float32)
    for n in range(partitions):
        shares = propagate(graph, Propagation.constant(), hiding(labels, users[partition != n]), everyone)
        features[:, n] = np.hstack(
            [np.where(shares[:, c].any(axis=1, keepdims=True), shares[:, c], prior[:, c]) for c in SHARES]
        )
    features[users, partition] = 0
    features[users, partition] = features[users].sum(axis=1) / (partitions - 1)
    return features


def _normalised(scores: Floats) -> Floats:
    return np.hstack([scores[:, c] / np.maximum(scores[:, c].sum(axis=1, keepdims=True), 1e-30) for c in SHARES])
