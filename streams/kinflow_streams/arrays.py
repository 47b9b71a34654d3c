"""What the array code shares: type names, compilation, and growth."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Keys = NDArray[np.int64]
Rows = NDArray[np.int32]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, and cache the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vectorised_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered, so that they use the processor's vector units."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function))


def with_room(array: Array, size: int) -> Array:
    """`array`, or a copy padded with zeros to at least `size` rows. Padding takes no memory until it is written."""
    if size <= len(array):
        return array
    grown = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def offsets_of(lengths: Ints) -> NDArray[np.int64]:
    """Where each of consecutive spans starts, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Ints, lengths: Ints) -> NDArray[np.int64]:
    """The indices in each span, end to end: `spans([5, 0], [2, 1])` is `[5, 6, 0]`."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
