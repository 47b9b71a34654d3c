"""Simulated users: who they are, and whom they are drawn to."""

import numpy as np

from kinflow_streams.arrays import Array, Floats, Ints
from kinflow_streams.simulator.vocabulary import TOPICS

_AGE_BANDS = (18, 25, 35, 45, 55, 65)
# How often a choice of followee keeps the chooser's topic, age band and gender.
_SAME_TOPIC, _SAME_BAND, _SAME_GENDER = 0.6, 0.7, 0.7


def draw(
    weights_so_far: Floats, low: Floats | float, high: Floats | float, size: int, rng: np.random.Generator
) -> Ints:
    """Indices in proportion to their weights, from the stretch of the running total between `low` and `high`."""
    found = np.searchsorted(weights_so_far, low + (high - low) * rng.random(size), side="right")
    return np.minimum(found, len(weights_so_far) - 1)


class Population:
    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self.is_female = rng.random(size) < 0.5
        self.age = np.minimum(13 + rng.gamma(2.2, 8, size), 90).astype(np.int64)
        self.band = np.digitize(self.age, _AGE_BANDS)
        # Each topic appeals to the genders and the ages in its own measure.
        appeal = rng.normal(0, 0.6, (2, 1, len(TOPICS))) + rng.normal(0, 0.6, (len(_AGE_BANDS) + 1, len(TOPICS)))
        self.topic = (appeal[self.is_female.astype(int), self.band] + rng.gumbel(size=(size, len(TOPICS)))).argmax(
            axis=1
        )
        self._activity = np.cumsum(rng.lognormal(0, 1, size))
        group = self._group(self.topic, self.band, self.is_female)
        self._by_group = np.argsort(group, kind="stable")
        self._fame = np.cumsum(np.minimum(1 + rng.pareto(1.2, size), size / 20 + 1)[self._by_group])
        starts = np.searchsorted(group[self._by_group], np.arange(2 * (len(_AGE_BANDS) + 1) * len(TOPICS) + 1))
        self._group_bounds = np.concatenate([[0], self._fame])[starts]

    def __len__(self) -> int:
        return len(self.age)

    def actors(self, count: int) -> Ints:
        return draw(self._activity, 0, self._activity[-1], count, self._rng)

    def admired_by(self, users: Ints) -> Ints:
        """For each user, someone famous among people who are mostly like them."""
        strangers = self._rng.integers(len(self), size=len(users))
        topic, band, gender = (
            np.where(self._rng.random(len(users)) < share, users, strangers)
            for share in (_SAME_TOPIC, _SAME_BAND, _SAME_GENDER)
        )
        group = self._group(self.topic[topic], self.band[band], self.is_female[gender])
        return self._by_group[
            draw(self._fame, self._group_bounds[group], self._group_bounds[group + 1], len(users), self._rng)
        ]

    @staticmethod
    def _group(topic: Ints, band: Ints, is_female: Array) -> Ints:
        return np.asarray((topic * (len(_AGE_BANDS) + 1) + band) * 2 + is_female)
