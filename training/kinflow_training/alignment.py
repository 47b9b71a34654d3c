"""Keeps an embedding's new version comparable with the last."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Keys


def aligned(keys: Keys, vectors: Floats, previous: Table | None) -> Floats:
    """The vectors, rotated to lie as close as they can to the previous ones. Distances among them stay the same.

    >>> keys, turned = np.array([1, 2]), np.array([[0, 1], [-2, 0]], np.float32)
    >>> aligned(keys, turned, Table.of(keys, np.eye(2))).round().astype(int).tolist()
    [[1, 0], [0, 2]]
    """
    if previous is None or previous.values.shape[1] != vectors.shape[1] or not previous.has(keys).any():
        return vectors
    rotation, _ = orthogonal_procrustes(vectors, previous.get(keys))
    return np.asarray(vectors @ rotation, np.float32)
