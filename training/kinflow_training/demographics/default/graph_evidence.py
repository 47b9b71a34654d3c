"""What the graph says about a user: the signals that shards keep up, and the inputs read from their sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kinflow_features.labels import GENDER, known
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.scores.signal import Direction, UserFacts
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints, Mask
from kinflow_training.demographics.default.ridge import ridge
from kinflow_training.demographics.default.targets import LABEL_OF_TARGET, Targets

WEIGHED_DIRECTIONS = (Direction.NEIGHBOURS, Direction.FOLLOWEES)
_DEGREE_COLUMN = {Direction.FOLLOWEES: 1, Direction.NEIGHBOURS: 2}
# Gender is fitted twice, loosely and tightly, and the head weighs the two.
_FITTED_TARGETS, _PENALTIES = [0, 0, 1, 2, 3, 4], (1, 6, 3, 3, 3, 3)
_RESIDUALS = 2
_OWN_DEGREE_POWER, _FAME_POWER = -0.35, -0.25
_TARGETS, _COUNTS = slice(0, 5), slice(5, 7)


@dataclass(frozen=True, eq=False)
class AccountWeights:
    """A linear model over whom a user is linked to. Its score is a running sum of one learned row for each account."""

    direction: Direction
    table: Table
    width, steps, tolerance, settled_tolerance = len(_FITTED_TARGETS) + _RESIDUALS, 1, 0.0, 0.0

    @classmethod
    def fit(cls, graph: FixedGraph, direction: Direction, targets: Targets, labels: Ints) -> "AccountWeights":
        links, users = graph.matrix(direction), np.flatnonzero(labels.any(axis=1))
        by_fame = (np.bincount(links.indices, minlength=len(labels)) + 5).astype(np.float32) ** _FAME_POWER
        by_degree = _degree_scale(graph.degrees[users], direction)
        inputs = sparse.csr_array(sparse.diags_array(by_degree) @ links[users] @ sparse.diags_array(by_fame))
        wanted, given = targets.get(labels[users]), known(labels[users])[:, LABEL_OF_TARGET]
        weights, residuals = ridge(inputs, wanted[:, _FITTED_TARGETS], given[:, _FITTED_TARGETS], _PENALTIES)
        rows = np.zeros((len(labels), cls.width), np.float32)
        rows[:, :-_RESIDUALS], rows[users, -_RESIDUALS:] = weights * by_fame[:, None], residuals[:, :_RESIDUALS]
        kept = rows.any(axis=1)
        return cls(direction, Table.of(graph.keys[kept], rows[kept].clip(-100, 100)))

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        rows = self.table.get(users.keys)
        rows[:, -_RESIDUALS:] *= users.labels[:, [GENDER]] > 0  # they tell of the user's own label, and go with it
        return rows


@dataclass(frozen=True, eq=False)
class LabelsNearby:
    """The labels of friends, then of their friends: gender is often shared with the second and not with the first."""

    targets: Targets
    direction, width, steps, tolerance, settled_tolerance = Direction.NEIGHBOURS, 10, 2, 0.05, 1e-5

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        targets, degree = self.targets.get(users.labels), np.maximum(users.degrees[:, 2:], 1)
        gender = targets[:, :1]
        if not sums.shape[1]:
            has, closeness = known(users.labels), degree**-0.5
            return np.hstack([targets, has, np.log(degree), gender * closeness, has[:, :1] * closeness])
        friends = sums[:, 0]
        mean, counts = _shrunk_mean(friends, 10), friends[:, _COUNTS]
        return np.hstack([mean, counts / (counts + 10), *_company(friends, degree), gender * mean[:, :1]])


def graph_inputs(users: UserFacts, sums: Sequence[Floats]) -> tuple[Floats, Mask]:
    """From the sums of `LabelsNearby` and then of each `AccountWeights`. Also, who has each label within two links."""
    columns = [each for kind in inputs_by_kind(users, sums) for each in kind]
    return np.hstack(columns, dtype=np.float32), sums[0][:, :, _COUNTS].sum(axis=1) > 0


def inputs_by_kind(users: UserFacts, sums: Sequence[Floats]) -> list[list[Floats]]:
    """The number of links, the accounts at their ends, the friends, and the friends' friends."""
    nearby, *weighed = sums
    followers, followees, links = users.degrees.T
    degree, friends, theirs = np.maximum(links, 1)[:, None], nearby[:, 0], nearby[:, 1]
    return [
        [np.column_stack([np.log1p(users.degrees), (followers + followees - links) / (links + 1), links > 0])],
        [
            each[:, 0] * _degree_scale(users.degrees, way)[:, None]
            for way, each in zip(WEIGHED_DIRECTIONS, weighed, strict=True)
        ],
        [_shrunk_mean(friends, 2), np.log1p(friends[:, _COUNTS]), *_company(friends, degree)],
        [_shrunk_mean(theirs, 0.5), theirs[:, _TARGETS.stop :] / degree],
    ]


def _degree_scale(degrees: Ints, direction: Direction) -> Floats:
    return (degrees[:, _DEGREE_COLUMN[direction]] + 1).astype(np.float32) ** _OWN_DEGREE_POWER


def _shrunk_mean(sums: Floats, caution: float) -> Floats:
    return np.asarray(sums[:, _TARGETS] / (sums[:, _COUNTS][:, LABEL_OF_TARGET] + caution))


def _company(friends: Floats, degree: Ints) -> tuple[Floats, Floats]:
    """The friends' mean log degree, and their gender with more weight on those who have few links."""
    return friends[:, 7:8] / degree, friends[:, 8:9] / (friends[:, 9:10] + 2)
