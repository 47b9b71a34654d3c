"""A user's labels are three small numbers: a gender class and an age bucket, each counted from 1, and the age in
years. 0 means none. On a shard, the class of each label that the settings add follows."""

import numpy as np

from kinflow_streams.arrays import Floats, Ints, Mask

GENDER, AGE, YEARS, FIRST_OWN = 0, 1, 2, 3

GENDERS = ("female", "male")
AGE_BUCKETS = ("0-17", "18-24", "25-34", "35-44", "45-54", "55-64", "65+")
AGE_EDGES = (18, 25, 35, 45, 55, 65)

CLASSES = (len(GENDERS), len(AGE_BUCKETS))
# Where the classes of gender and of age lie in a row of shares.
SHARES = (slice(0, CLASSES[GENDER]), slice(CLASSES[GENDER], sum(CLASSES)))


def known(labels: Ints) -> Mask:
    """For each user, whether they have a gender and whether they have an age."""
    return labels[:, [GENDER, AGE]] > 0


def one_hot(labels: Ints) -> Floats:
    """A row of shares for each user; all zeros for a label that they lack."""
    return np.hstack([np.eye(count + 1, dtype=np.float32)[labels[:, n], 1:] for n, count in enumerate(CLASSES)])


def hiding(labels: Ints, users: Ints) -> Ints:
    """The labels, as if these users had none."""
    others = labels.copy()
    others[users] = 0
    return others


def shares_from(logits: Floats) -> Floats:
    odds = [np.exp(logits[:, classes] - logits[:, classes].max(axis=1, keepdims=True)) for classes in SHARES]
    return np.hstack([each / each.sum(axis=1, keepdims=True) for each in odds])
