"""Rows of shares, in which all zeros for a label mean that there is no prediction."""

import numpy as np

from kinflow_features.labels import CLASSES, SHARES, one_hot
from kinflow_streams.arrays import Array, Floats, Ints, Mask

_EVEN = 1 / np.repeat(CLASSES, CLASSES)


def is_predicted(shares: Floats) -> Mask:
    """For each user and label."""
    return np.column_stack([shares[:, classes].any(axis=1) for classes in SHARES])


def by_class(by_label: Array) -> Array:
    """Each label's column, once for each of its classes."""
    return np.repeat(by_label, CLASSES, axis=1)


def filled(shares: Floats, guess: Floats) -> Floats:
    """With the guess where there is no prediction."""
    return np.where(by_class(is_predicted(shares)), shares, guess)


def or_even(shares: Floats) -> Floats:
    """Where there is no prediction, every class is as likely.

    >>> or_even(np.array([[0, 0, 0, 1, 0, 0, 0, 0, 0.0]])).tolist()
    [[0.5, 0.5, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]]
    """
    return filled(shares, _EVEN.astype(shares.dtype))


def normalised(scores: Floats) -> Floats:
    return np.hstack([scores[:, c] / np.maximum(scores[:, c].sum(axis=1, keepdims=True), 1e-30) for c in SHARES])


def class_shares(labels: Ints, dtype: type[np.floating] = np.float32) -> Floats:
    """One row: the trivial guess."""
    return normalised(one_hot(labels).sum(axis=0, keepdims=True, dtype=dtype))
