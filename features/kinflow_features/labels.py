"""A user's labels are two small numbers, gender and age. Each is a class counted from 1, or 0 for none."""

import numpy as np

from kinflow_streams.arrays import Floats, Ints

GENDER, AGE = 0, 1

GENDERS = ("female", "male")
AGE_BUCKETS = ("0-17", "18-24", "25-34", "35-44", "45-54", "55-64", "65+")
AGE_EDGES = (18, 25, 35, 45, 55, 65)

CLASSES = (len(GENDERS), len(AGE_BUCKETS))
# Where each label's classes lie in a row of shares.
SHARES = (slice(0, CLASSES[GENDER]), slice(CLASSES[GENDER], sum(CLASSES)))


def one_hot(labels: Ints) -> Floats:
    """A row of shares for each user; all zeros for a label that they lack."""
    return np.hstack([np.eye(count + 1, dtype=np.float32)[labels[:, n], 1:] for n, count in enumerate(CLASSES)])
