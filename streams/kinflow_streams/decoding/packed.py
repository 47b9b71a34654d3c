"""Turns records into columns, by way of the MessagePack that msgspec writes of them, which is quick to walk."""

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array, Mask, kernel
from kinflow_streams.decoding.columns import lists, masked, strings
from kinflow_streams.decoding.tags import split_tags
from kinflow_streams.mapping import FIELDS, NUMBER_FIELDS

# What a cell holds. Its value is a number's bits, a text's start and length, or a list's length.
_EMPTY, _TEXT, _SIGNED, _UNSIGNED, _FLOAT, _FLAG, _LIST, _MAP = range(8)
_NUMBERS = {_SIGNED: np.int64, _UNSIGNED: np.uint64, _FLOAT: np.float64}


def _formats() -> Array:
    """By a value's first byte: its sort, how many bytes follow with its number or length, or else that number."""
    table = np.zeros((256, 3), np.int64)
    for first, count, sort, least in (
        (0x00, 128, _SIGNED, 0),
        (0x80, 16, _MAP, 0),
        (0x90, 16, _LIST, 0),
        (0xA0, 32, _TEXT, 0),
        (0xC2, 2, _FLAG, 0),
        (0xE0, 32, _SIGNED, -32),
    ):
        table[first : first + count] = [(sort, 0, least + n) for n in range(count)]
    for first, sort, widths in (
        (0xCB, _FLOAT, [8]),
        (0xCC, _UNSIGNED, [1, 2, 4, 8]),
        (0xD0, _SIGNED, [1, 2, 4, 8]),
        (0xD9, _TEXT, [1, 2, 4]),
        (0xDC, _LIST, [2, 4]),
        (0xDE, _MAP, [2, 4]),
    ):
        table[first : first + len(widths)] = [(sort, width, 0) for width in widths]
    return table


_FORMATS = _formats()
_FIELD_BY_SHAPE = np.zeros((32, 32, 16), np.uint8)  # first letter, last letter and length tell the fields apart
for _number, _name in enumerate(FIELDS):
    _FIELD_BY_SHAPE[ord(_name[0]) % 32, ord(_name[-1]) % 32, len(_name)] = _number


def packed_columns(packed: bytearray, count: int) -> list[pl.Series]:
    """`packed` is lists of records, end to end: `count` in all. A field that none of them has gives no column."""
    data = np.frombuffer(packed, np.uint8)
    sorts, values = np.zeros((len(FIELDS), count), np.uint8), np.empty((len(FIELDS), count), np.int64)
    item_sorts, item_values = np.empty(len(data), np.uint8), np.empty(len(data), np.int64)  # mostly never touched
    found = np.zeros((len(FIELDS) + 1, _MAP), np.bool_)
    items = _walk(data, _FORMATS, _FIELD_BY_SHAPE, sorts, values, item_sorts, item_values, found)
    columns = []
    for n in np.flatnonzero(found[:-1].any(axis=1)):
        column = _column(data, sorts[n], values[n], found[n], FIELDS[n] in NUMBER_FIELDS)
        if FIELDS[n] == "tags":
            is_list = sorts[n] == _LIST
            tags = _column(data, item_sorts[:items], item_values[:items], found[-1], False)
            listed = lists(tags, np.where(is_list, values[n], 0), is_list)
            column = listed.zip_with(pl.Series(is_list), split_tags(column)) if found[n, _TEXT] else listed
        columns.append(column.alias(FIELDS[n]))
    return columns


def _column(data: Array, sorts: Array, values: Array, found: Mask, may_be_numbers: bool) -> pl.Series:
    dtype = pl.Float64 if may_be_numbers and not found[_TEXT] else pl.String
    parts = {sort: masked(values.view(bits), sorts == sort) for sort, bits in _NUMBERS.items() if found[sort]}
    if found[_FLAG]:
        parts[_FLAG] = masked(values, sorts == _FLAG).cast(pl.Boolean)
    if found[_TEXT] or not parts:
        parts[_TEXT] = strings(_views(data, sorts, values), data, sorts == _TEXT)
    column = parts.popitem()[1].cast(dtype)
    for sort, part in parts.items():
        column = part.cast(dtype).zip_with(pl.Series(sorts == sort), column)
    return column


@kernel
def _walk(
    data: Array,
    formats: Array,
    fields: Array,
    sorts: Array,
    values: Array,
    item_sorts: Array,
    item_values: Array,
    found: Array,
) -> int:
    at = items = items_left = keys_left = 0
    row = field = -1
    while at < len(data):
        sort, width, value = formats[data[at], 0], formats[data[at], 1], formats[data[at], 2]
        at += 1
        if width:
            value = -1 if sort == _SIGNED and data[at] >= 128 else 0
            for _ in range(width):
                value, at = value << 8 | data[at], at + 1
        if field < 0 and keys_left:
            field, keys_left, at = fields[data[at] % 32, data[at + value - 1] % 32, value], keys_left - 1, at + value
            continue
        if sort == _TEXT:
            value, at = at << 32 | value, at + value
        if items_left:
            item_sorts[items], item_values[items], found[-1, sort] = sort, value, True
            items, items_left = items + 1, items_left - 1
        elif field >= 0:
            sorts[field, row], values[field, row], found[field, sort] = sort, value, True
            items_left = value if sort == _LIST else 0
        elif sort == _MAP:
            row, keys_left = row + 1, value
        if not items_left:
            field = -1
    return items


@kernel
def _views(data: Array, sorts: Array, values: Array) -> Array:
    """Arrow's 16 bytes for each text: its length, then all of a short one, or the start and the place of a long one."""
    views = np.zeros((len(sorts), 4), np.int32)
    as_bytes = views.reshape(-1).view(np.uint8)
    for row in range(len(sorts)):
        if sorts[row] == _TEXT:
            start, length = values[row] >> 32, values[row] & 0xFFFFFFFF
            views[row, 0] = length
            source, target = data[start : start + (length if length <= 12 else 4)], as_bytes[16 * row + 4 :]
            for n in range(len(source)):
                target[n] = source[n]
            if length > 12:
                views[row, 3] = start
    return views
