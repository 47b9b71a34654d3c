"""Whole columns in the bytes that Feast stores: its entity keys, and `feast.types.Value` messages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinflow_features.serving import views
from kinflow_features.stores.entity_key import AS_NUMBER, AS_TEXT, JoinKey, entity_key_prefix
from kinflow_features.stores.numeric_ids import numbers_of
from kinflow_streams.arrays import Array, inlined, kernel
from kinflow_streams.texts import Texts, copy_bytes

_BYTES = pa.large_binary()
_VARINT, _FIXED_64, _DELIMITED = 0, 1, 2


def join(*pieces: bytes | pa.Array) -> pa.Array:
    """Concatenate row by row. A row with a null piece is null."""
    arguments = [
        pa.scalar(piece, _BYTES) if isinstance(piece, bytes) else piece.cast(_BYTES) for piece in (*pieces, b"")
    ]
    return pc.binary_join_element_wise(*arguments)


def entity_keys(key: JoinKey, ids: pa.Array) -> pa.Array:
    prefix = entity_key_prefix(key)
    if not key.is_numeric:
        return join(prefix + AS_TEXT, _fixed(pc.binary_length(ids).to_numpy().astype("<u4")), ids)
    numbers = numbers_of(ids)
    keys = join(prefix + AS_NUMBER, _fixed(_integers(numbers).astype("<i8")))
    return pc.if_else(numbers.is_valid(), keys, entity_keys(JoinKey(key.name), ids)) if numbers.null_count else keys


def timestamp(micros: int) -> bytes:
    """A `google.protobuf.Timestamp`."""
    seconds, nanos = _varints(np.array(divmod(micros, 1_000_000)) * [1, 1000]).to_pylist()
    return bytes(_tag(1, _VARINT) + seconds + _tag(2, _VARINT) + nanos)


def values(column: pa.Array) -> pa.Array:
    """A null is the empty message."""
    encoded = _encode(column)
    return pc.if_else(column.is_valid(), encoded, pa.scalar(b"", _BYTES)) if column.null_count else encoded


def _encode(column: pa.Array) -> pa.Array:
    match column.type:
        case views.TEXT:
            return _delimited(2, column)
        case views.COUNT:
            return _varints(_integers(column), _tag(4, _VARINT))
        case views.SCORE:
            return join(_tag(5, _FIXED_64), _fixed(column.to_numpy(zero_copy_only=False).astype("<f8")))
        case views.FLAG:
            return _varints(_integers(column), _tag(7, _VARINT))
        case views.TIME:
            return _varints(_integers(column), _tag(8, _VARINT))
        case views.TEXTS:
            return _delimited(12, _by_list(column, _delimited(1, column.values)))
        case views.COUNTS:
            return _delimited(14, _packed(column, _varints(_integers(column.values))))
        case views.VECTOR:
            return _delimited(16, _packed(column, _fixed(column.values.to_numpy().astype("<f4"))))
    raise TypeError(f"no encoding for {column.type}")


def _tag(field: int, wire_type: int) -> bytes:
    tag = field << 3 | wire_type
    return bytes([tag] if tag < 128 else [tag & 127 | 128, tag >> 7])


def _integers(column: pa.Array) -> Array:
    integers = column if column.type == views.COUNT else column.cast(views.COUNT)
    return np.array(integers.fill_null(0) if integers.null_count else integers)


def _delimited(field: int, contents: pa.Array) -> pa.Array:
    tag = np.frombuffer(_tag(field, _DELIMITED), np.uint8)
    return Texts(*_write_delimited(tag, *Texts.from_arrow(contents))).to_arrow(_BYTES)


def _fixed(numbers: Array) -> pa.Array:
    return Texts(np.arange(len(numbers) + 1) * numbers.itemsize, numbers.view(np.uint8)).to_arrow(_BYTES)


def _by_list(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Each list's encoded items, end to end."""
    offsets, data = Texts.from_arrow(items)
    return Texts(offsets[lists.offsets.to_numpy()], data).to_arrow(_BYTES)


def _packed(lists: pa.Array, items: pa.Array) -> pa.Array:
    contents = _by_list(lists, items)
    return pc.if_else(pc.equal(pc.binary_length(contents), 0), contents, _delimited(1, contents))


def _varints(numbers: Array, tag: bytes = b"") -> pa.Array:
    return Texts(*_write_varints(np.frombuffer(tag, np.uint8), numbers.view(np.uint64))).to_arrow(_BYTES)


@inlined
def _write_varint(data: Array, at: int, tag: Array, number: np.uint64) -> int:
    at = copy_bytes(data, at, tag, 0, len(tag))
    while number > np.uint64(127):
        data[at] = number & np.uint64(127) | np.uint64(128)
        number >>= np.uint64(7)
        at += 1
    data[at] = number
    return at + 1


@kernel
def _write_varints(tag: Array, numbers: Array) -> tuple[Array, Array]:
    offsets, data = np.zeros(len(numbers) + 1, np.int64), np.empty((len(tag) + 10) * len(numbers), np.uint8)
    for i, number in enumerate(numbers):
        offsets[i + 1] = _write_varint(data, offsets[i], tag, number)
    return offsets, data[: offsets[-1]]


@kernel
def _write_delimited(tag: Array, bounds: Array, contents: Array) -> tuple[Array, Array]:
    offsets = np.zeros(len(bounds), np.int64)
    data = np.empty((len(tag) + 5) * len(bounds) + bounds[-1] - bounds[0], np.uint8)
    for i in range(len(bounds) - 1):
        length = bounds[i + 1] - bounds[i]
        at = _write_varint(data, offsets[i], tag, np.uint64(length))
        offsets[i + 1] = copy_bytes(data, at, contents, bounds[i], length)
    return offsets, data[: offsets[-1]]
