"""Between Polars and NumPy, by the calls that skip the query planner: it would cost more than a small batch."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
import pyarrow as pa

from kinflow_streams.arrays import Array, Ints, Mask, offsets_of


def nulls(dtype: pl.DataType | type[pl.DataType], count: int) -> pl.Series:
    return _null(dtype).new_from_index(0, count)


def only(column: pl.Series, where: Mask) -> pl.Series:
    """Null elsewhere."""
    return column if where.all() else column.zip_with(pl.Series(where), _null(column.dtype))


def masked(values: Array, where: Mask) -> pl.Series:
    """Numbers that are null elsewhere."""
    return pl.Series(pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), _buffers(where, values)))


def strings(views: Array, data: Array, where: Mask) -> pl.Series:
    """From Arrow's views into `data`, which must be UTF-8."""
    return pl.Series(pa.Array.from_buffers(pa.string_view(), len(where), _buffers(where, views, data)))


def lists(items: pl.Series, lengths: Ints, where: Mask) -> pl.Series:
    values = _arrow(items)
    buffers = _buffers(where, offsets_of(lengths))
    return pl.Series(pa.Array.from_buffers(pa.large_list(values.type), len(where), buffers, children=[values]))


def flattened(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The items of all the lists, and the row of each."""
    array = _arrow(column)
    lengths = np.diff(array.offsets.to_numpy()) * is_filled(column)
    return pl.Series(array.flatten()), np.repeat(np.arange(len(array)), lengths)


def numbers(column: pl.Series) -> Array:
    """Of integers; 0 for a null."""
    if column.null_count() == len(column):
        return np.zeros(len(column), np.int64)
    return np.asarray(_arrow(column).fill_null(0))


def is_filled(column: pl.Series) -> Mask:
    if column.null_count() in (0, len(column)):
        return np.full(len(column), not column.null_count())
    return _is_valid(_arrow(column))


def any_filled(columns: Iterable[pl.Series], count: int) -> Mask:
    return np.asarray(np.any([np.zeros(count, bool), *map(is_filled, columns)], axis=0))


def byte_lengths(column: pl.Series) -> Ints:
    """Of strings; 0 for a null."""
    if column.null_count() == len(column):
        return np.zeros(len(column), np.int32)
    array = _arrow(column)
    lengths = np.frombuffer(array.buffers()[1], np.int32)[4 * array.offset :: 4][: len(array)]
    return lengths * _is_valid(array) if array.null_count else lengths


def _is_valid(array: pa.Array) -> Mask:
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


def _arrow(column: pl.Series) -> pa.Array:
    return column.to_arrow(compat_level=pl.CompatLevel.newest())


def _buffers(where: Mask, *arrays: Array) -> list[pa.Buffer]:
    return [pa.py_buffer(array) for array in (np.packbits(where, bitorder="little"), *arrays)]


@cache
def _null(dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    return pl.Series([None], dtype=dtype)
