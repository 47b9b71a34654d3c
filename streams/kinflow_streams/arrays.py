"""What the array code shares: type names, compilation, and growth."""

import math
import mmap
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Keys = NDArray[np.int64]
Rows = NDArray[np.int32]

AHEAD = 16
_CACHE_LINE, _HUGE_PAGE = 64, 2**21
_MOST_SPARE_BYTES = 2**28  # the system may refuse far more address space than it has memory

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, and cache the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A part of other kernels' inner loops, where a call would count references to each array."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def vectorised_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered, so that they use the processor's vector units."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """In a kernel, start loading `array[row]` into the cache. Any row number is safe.

    State is far larger than the cache, so loops ask for what they will need `AHEAD` turns later.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held, byte = context.make_array(array)(context, builder, arguments[0]), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [byte, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        size = builder.extract_value(held.strides, 0)
        offset = builder.mul(size, context.cast(builder, arguments[1], row, numba.intp))
        start = builder.gep(builder.bitcast(held.data, byte), [offset])

        def load(at: Any) -> None:  # for reading, into every level, as data
            builder.call(hint, [builder.gep(start, [at]), *map(cgutils.int32_t, (0, 3, 1))])

        if array.ndim > 1:
            with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (at, _):
                load(at)
        load(builder.sub(size, size.type(1)))

    return numba.void(array, row), generate


def with_room(array: Array, size: int) -> Array:
    """`array`, or a copy padded with zeros to at least `size` rows. Padding takes no memory until it is written."""
    if size <= len(array):
        return array
    growth = 4 if _HUGE_PAGE < array.nbytes < _MOST_SPARE_BYTES else 2
    grown = zeros((growth * size, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """A large one gets huge pages of its own: they are quicker to reach at random, and free until written."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) < _HUGE_PAGE:
        return np.zeros(shape, dtype)
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(OSError):  # the kernel may have none
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype).reshape(shape)


def offsets_of(lengths: Ints) -> NDArray[np.int64]:
    """Where each of consecutive spans starts, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Ints, lengths: Ints) -> NDArray[np.int64]:
    """The indices in each span, end to end: `spans([5, 0], [2, 1])` is `[5, 6, 0]`."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def any_set(mask: Mask, rows: Ints) -> bool:
    """Rows past its end are not set."""
    return bool(mask[rows[rows < len(mask)]].any())


def rows_naming(column: Ints, wanted: Ints) -> Ints:
    return np.flatnonzero(np.isin(column, wanted, kind="table"))


@kernel
def take(table: Array, rows: Ints) -> Array:
    """`table[rows]` for a large table of short rows, several times as fast."""
    taken = np.empty((len(rows), table.shape[1]), table.dtype)
    for i, row in enumerate(rows):
        prefetch(table, rows[min(i + 2 * AHEAD, len(rows) - 1)])
        for j in range(table.shape[1]):
            taken[i, j] = table[row, j]
    return taken
