"""LabelProp in batch: its three strategies, and the features that an ensemble of runs gives."""

from dataclasses import dataclass

import numpy as np

from kinflow_features.labels import CLASSES, hiding, known, one_hot
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.signal import Direction, UserFacts
from kinflow_streams.arrays import Floats, Ints
from kinflow_training.demographics.shares import by_class, class_shares, filled, is_predicted, normalised

_PARTITIONS = 5
_WIDTH = sum(CLASSES)


@dataclass(frozen=True)
class Gamma:
    """The gamma strategy of "Large-scale Gender/Age Prediction of Tumblr Users": each step adds the neighbours' mean.

    Its values grow without bound, so it cannot stream.
    """

    gamma: float = 0.9
    steps: int = 3
    direction, width, tolerance, settled_tolerance = Direction.NEIGHBOURS, _WIDTH + len(CLASSES), 0.0, 0.0

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        """The scores, then whether each label has reached the user."""
        neighbours = np.repeat(np.maximum(sums[:, :, _WIDTH:], 1), CLASSES, axis=2)
        added = self.gamma * (sums[:, :, :_WIDTH] / neighbours).sum(axis=1)
        scores = np.where(by_class(known(users.labels)), one_hot(users.labels), added)
        return np.column_stack([scores, is_predicted(scores)])


Strategy = Propagation | Gamma


def propagate(graph: FixedGraph, strategy: Strategy, labels: Ints, rows: Ints) -> Floats:
    """A row of shares for each of these users; zeros for a label that does not reach them.

    User 0 follows two women and a man:

    >>> from scipy import sparse
    >>> graph = FixedGraph(np.arange(4), sparse.csr_array(([1, 1, 1], ([0, 0, 0], [1, 2, 3])), shape=(4, 4)))
    >>> labels = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 0], [2, 0, 0]])
    >>> for strategy in (Propagation.constant(), Propagation.beta(), Gamma()):
    ...     print(propagate(graph, strategy, labels, np.array([0]))[0, :2].round(2))
    [0.67 0.33]
    [0.67 0.33]
    [0.67 0.33]
    """
    return normalised(strategy.values(graph.facts(labels, rows), graph.sums(strategy, labels, rows)))


def propagate_by_step(graph: FixedGraph, strategy: Strategy, labels: Ints, rows: Ints) -> list[Floats]:
    """What `propagate` gives after 1 step, after 2, and so on."""
    users, sums = graph.facts(labels, rows), graph.sums(strategy, labels, rows)
    return [normalised(strategy.values(users, sums[:, :steps])) for steps in range(1, strategy.steps + 1)]


def ensemble_features(graph: FixedGraph, labels: Ints, rng: np.random.Generator) -> Floats:
    """`features[user, partition, share]`, each from that partition's labels alone; where none reach, the class shares.

    A labelled user's own partition would give their label away, so it is replaced by the mean of the others.
    """
    users, everyone = rng.permutation(np.flatnonzero(labels.any(axis=1))), np.arange(len(labels))
    partition = np.arange(len(users)) % _PARTITIONS
    prior = class_shares(labels[users])
    features = np.zeros((len(labels), _PARTITIONS, _WIDTH), np.float32)
    for n in range(_PARTITIONS):
        shares = propagate(graph, Propagation.constant(), hiding(labels, users[partition != n]), everyone)
        features[:, n] = filled(shares, prior)
    features[users, partition] = 0
    features[users, partition] = features[users].sum(axis=1) / (_PARTITIONS - 1)
    return features
