"""The last stage: a few small MLPs, averaged. Serving runs it in NumPy."""

from collections.abc import Mapping
from typing import Any

from kinflow_streams.arrays import Array


def head_logits(weights: Mapping[str, Any], dense: Any) -> Any:
    """`logits[member, user, class]`, from NumPy arrays or from tensors."""
    x = ((dense - weights["mean"]) * weights["scale"]).clip(-6, 6)
    return (
        (x @ weights["hidden"] + weights["hidden_bias"]).clip(0) @ weights["out"]
        + x @ weights["bypass"]
        + weights["bias"]
    )


def members(weights: Mapping[str, Array], chosen: slice) -> dict[str, Array]:
    """Vanishing weights become zero, since subnormal floats are slow."""
    return {
        name: array if array.ndim == 1 else array[chosen] * (abs(array[chosen]) > 1e-6)
        for name, array in weights.items()
    }
