"""A column of strings as two NumPy arrays, which kernels read and Ray moves without a copy."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kinflow_streams.arrays import AHEAD, Array, Ints, inlined, kernel, offsets_of, prefetch

_LARGE_TYPES = pa.large_binary(), pa.large_string()


class Texts(NamedTuple):
    offsets: NDArray[np.int64]
    data: NDArray[np.uint8]

    @classmethod
    def from_arrow(cls, strings: pa.Array) -> Self:
        if strings.type not in _LARGE_TYPES:
            strings = strings.cast(pa.large_binary())
        _, offsets, data = strings.buffers()
        bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
        return cls(bounds, np.frombuffer(data or b"", np.uint8))

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> Self:
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(offsets_of(lengths), np.concatenate([p.data[p.offsets[0] : p.offsets[-1]] for p in parts]))

    def without_empty(self) -> "Texts":
        return Texts(self.offsets[np.flatnonzero(np.diff(self.offsets, append=-1))], self.data)

    def to_arrow(self, type: pa.DataType = pa.large_string()) -> pa.Array:  # noqa: B008
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(type, len(self.offsets) - 1, buffers)

    def take(self, rows: Ints) -> "Texts":
        starts = self.offsets[rows]
        offsets = offsets_of(self.offsets[rows + 1] - starts)
        return Texts(offsets, _gather(self.data, starts, offsets))


@inlined
def copy_bytes(target: Array, at: int, source: Array, start: int, length: int) -> int:
    """Returns where they end."""
    for n in range(np.uintp(length)):  # with unsigned indices, Numba tests none for being negative
        target[np.uintp(at) + n] = source[np.uintp(start) + n]
    return at + length


@kernel
def _gather(data: Array, starts: Array, offsets: Array) -> Array:
    gathered = np.empty(offsets[-1], np.uint8)
    for i in range(len(starts)):
        prefetch(data, starts[min(i + AHEAD, len(starts) - 1)])
        copy_bytes(gathered, offsets[i], data, starts[i], offsets[i + 1] - offsets[i])
    return gathered
