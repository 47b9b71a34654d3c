"""Ridge regression for several targets at once, each on its own rows."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kinflow_streams.arrays import Floats, Mask

_STEPS = 20


def ridge(
    inputs: sparse.csr_array | Floats, targets: Floats, given: Mask, penalties: Sequence[float]
) -> tuple[Floats, Floats]:
    """The weights, and each row's residual. A penalty is a multiple of the rows' mean squared length.

    Conjugate gradients in the dual: users are fewer than the accounts or words that they choose from.

    >>> weights, _ = ridge(np.eye(2), np.array([[4.0], [9.0]]), np.array([[True], [False]]), penalties=[1])
    >>> weights.round(2).tolist()
    [[2.0], [0.0]]
    """
    penalty = np.asarray(penalties, np.float32) * np.float32((inputs * inputs).sum() / max(len(targets), 1) + 1e-9)
    rest = (targets * given).astype(np.float32)
    dual, direction, size = np.zeros_like(rest), rest.copy(), (rest**2).sum(axis=0)
    for _ in range(_STEPS):
        image = given * (inputs @ (inputs.T @ direction)) + penalty * direction
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        dual, rest = dual + step * direction, rest - step * image
        size, last_size = (rest**2).sum(axis=0), size
        direction = rest + size / (last_size + 1e-20) * direction
    return inputs.T @ dual, dual * penalty
