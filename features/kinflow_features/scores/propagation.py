"""Label propagation: Algorithm 1 of "Large-scale Gender/Age Prediction of Tumblr Users"."""

from dataclasses import dataclass

import numpy as np

from kinflow_features.labels import CLASSES
from kinflow_features.scores.signal import Direction, UserFacts
from kinflow_streams.arrays import Array, Floats, kernel

FLOWING_ERROR = 0.019  # 0.02, less what publishing rounds away
_SETTLED_ERROR = 0.0006


@dataclass(frozen=True)
class Propagation:
    """Labels spread side by side, as shares of their classes. A user whom no label reaches has all zeros."""

    keep: tuple[float, ...]  # for each step, the weight of a user's own last score
    classes: tuple[int, ...] = CLASSES  # how many each label has; by default, gender and age
    first_label: int = 0  # its column in a user's labels
    direction = Direction.NEIGHBOURS

    @classmethod
    def constant(cls, alpha: float = 0.2, steps: int = 3) -> "Propagation":
        return cls((alpha,) * steps)

    @classmethod
    def beta(cls, beta: float = 0.8, steps: int = 3) -> "Propagation":
        """The paper's beta strategy: the neighbours weigh less at each step."""
        return cls(tuple(1 - beta**step for step in range(1, steps + 1)))

    @property
    def width(self) -> int:
        return sum(self.classes)

    @property
    def steps(self) -> int:
        return len(self.keep)

    @property
    def tolerance(self) -> float:
        """Averaging never grows an error. Labels pass exactly, which leaves one step's share for the publisher."""
        return FLOWING_ERROR / self.steps

    @property
    def settled_tolerance(self) -> float:
        return _SETTLED_ERROR / self.steps

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        labels = np.ascontiguousarray(users.labels[:, self.first_label :])
        return _scores(labels, np.ascontiguousarray(sums), np.array(self.keep), np.array(self.classes))


@kernel
def _scores(labels: Array, sums: Array, keep: Array, classes: Array) -> Floats:
    scores = np.zeros((len(labels), sums.shape[2]))
    for user in range(len(labels)):
        end = np.uintp(0)  # with unsigned indices, Numba tests none for being negative
        for label in range(len(classes)):
            start, end = end, end + np.uintp(classes[label])
            if labels[user, label]:
                scores[user, np.intp(start) + labels[user, label] - 1] = 1
                continue
            is_reached = False
            for step in range(sums.shape[1]):
                neighbours = 0.0  # each one's shares add up to 1
                for j in range(start, end):
                    neighbours += sums[user, step, j]
                # With no branch, since whether a label has reached a neighbour could not be predicted.
                own = keep[step] * is_reached if neighbours > 0.5 else 1.0
                weight = (1 - own) / max(neighbours, 0.5)
                for j in range(start, end):
                    scores[user, j] = own * scores[user, j] + weight * sums[user, step, j]
                is_reached |= neighbours > 0.5
    return scores
