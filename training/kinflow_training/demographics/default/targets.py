"""Labels as numbers that linear models can predict and neighbours can average."""

from dataclasses import dataclass

import numpy as np

from kinflow_features.labels import AGE, GENDER, YEARS
from kinflow_streams.arrays import Floats, Ints
from kinflow_streams.limits import MAX_AGE

# The targets are gender, the rank of age, and being under each of these ages.
_UNDER = (18, 25, 35)
LABEL_OF_TARGET = np.array([GENDER, AGE, *[AGE] * len(_UNDER)])


@dataclass(frozen=True, eq=False)
class Targets:
    """Each has mean 0 and spread 1 among the labelled users, and is 0 where the label is missing."""

    by_gender: Floats
    by_years: Floats

    @classmethod
    def of(cls, labels: Ints) -> "Targets":
        years = np.arange(MAX_AGE + 1)
        users = np.bincount(labels[:, YEARS], minlength=len(years))
        by_years = np.column_stack([np.cumsum(users) - users / 2, *(years < age for age in _UNDER)])
        by_gender = np.array([[0.0], [1.0], [0.0]])
        return cls(_standard(by_gender, np.bincount(labels[:, GENDER], minlength=3)), _standard(by_years, users))

    def get(self, labels: Ints) -> Floats:
        return np.hstack([self.by_gender[labels[:, GENDER]], self.by_years[labels[:, YEARS]]])


def _standard(values: Floats, users: Ints) -> Floats:
    """Row 0 stands for no label."""
    shares = users[1:] / max(users[1:].sum(), 1)
    centred = values[1:] - shares @ values[1:]
    scaled = (centred / np.maximum(np.sqrt(shares @ centred**2), 0.1)).clip(-10, 10)
    return np.vstack([np.zeros_like(scaled[:1]), scaled], dtype=np.float32)
