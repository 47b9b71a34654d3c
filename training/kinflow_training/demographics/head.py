"""The last stage of the default model: a few small MLPs, averaged. Serving runs it in NumPy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

from kinflow_features.labels import SHARES
from kinflow_streams.arrays import Floats


def head_logits(weights: Mapping[str, Any], dense: Any) -> Any:
    """`logits[member, user, class]`, from NumPy arrays or from tensors."""
    x = ((dense - weights["mean"]) * weights["scale"]).clip(-6, 6)
    return (
        (x @ weights["hidden"] + weights["hidden_bias"]).clip(0) @ weights["out"]
        + x @ weights["bypass"]
        + weights["bias"]
    )


def shares_from(logits: Floats) -> Floats:
    return np.hstack([softmax(logits[:, classes], axis=1) for classes in SHARES])
