"""Reads columns of `feast.types.Value` messages, without the seconds that importing Feast takes.

Protobuf messages laid end to end are one message. With each of Value's fields declared as repeated, a whole column is
therefore parsed in one call.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from kinflow_features.serving import views

Messages = Sequence[bytes | None]
_Proto = descriptor_pb2.FieldDescriptorProto
_VARINT, _FIXED_64, _DELIMITED = 0, 1, 2


class _Field(NamedTuple):
    parse: Any
    first_byte: int
    is_list: bool


def plain(messages: Messages, type: pa.DataType) -> list[Any]:
    """A value or None for each message. A time is in seconds since the epoch.

    >>> plain([bytes([32, 7]), b"", None], views.COUNT)  # a count, a null, and no row
    [7, None, None]
    """
    found = _parsed(messages, type)
    if type == views.VECTOR:
        return [None if packed is None else memoryview(packed).cast("f").tolist() for packed in found]
    return found


def values(messages: Messages, type: pa.DataType) -> list[Any]:
    """As Feast's SDK gives them."""
    found = plain(messages, type)
    if type == views.TIME:
        return [None if seconds is None else datetime.fromtimestamp(seconds, UTC) for seconds in found]
    return found


def array(messages: Messages, type: pa.DataType) -> pa.Array:
    found = _parsed(messages, type)
    if type != views.VECTOR:
        return pa.array(found, type)
    validity, offsets, data = pa.array(found, pa.large_binary()).buffers()
    starts = np.frombuffer(offsets, np.int64, len(found) + 1) // 4
    numbers = pa.Array.from_buffers(type.value_type, starts[-1], [None, data])
    return pa.Array.from_buffers(type, len(found), [validity, pa.py_buffer(starts)], children=[numbers])


def _parsed(messages: Messages, type: pa.DataType) -> list[Any]:
    """A vector is left as packed floats, which Arrow takes as they are."""
    parse, first_byte, is_list = _FIELDS[type]
    found: list[Any] = parse(b"".join(filter(None, messages))).values[:]
    if is_list:
        found = [each.items[:] for each in found]
    if len(found) == len(messages):
        return found
    rest = iter(found)
    return [next(rest) if message and message[0] == first_byte else None for message in messages]


def _field(number: int, item: Any, wire_type: int, is_list: bool = False) -> _Field:
    file = descriptor_pb2.FileDescriptorProto(name="column.proto", syntax="proto3")
    label = _Proto.LABEL_OPTIONAL if item == _Proto.TYPE_BYTES else _Proto.LABEL_REPEATED
    file.message_type.add(name="List").field.add(name="items", number=1, label=label, type=item)
    kind = {"type": _Proto.TYPE_MESSAGE, "type_name": ".List"} if is_list else {"type": item}
    file.message_type.add(name="Column").field.add(name="values", number=number, label=_Proto.LABEL_REPEATED, **kind)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    tag = number << 3 | wire_type
    column = message_factory.GetMessageClass(pool.FindMessageTypeByName("Column"))
    return _Field(column.FromString, tag if tag < 128 else tag & 127 | 128, is_list)


_FIELDS: dict[pa.DataType, _Field] = {
    views.TEXT: _field(2, _Proto.TYPE_STRING, _DELIMITED),
    views.COUNT: _field(4, _Proto.TYPE_INT64, _VARINT),
    views.SCORE: _field(5, _Proto.TYPE_DOUBLE, _FIXED_64),
    views.FLAG: _field(7, _Proto.TYPE_BOOL, _VARINT),
    views.TIME: _field(8, _Proto.TYPE_INT64, _VARINT),
    views.TEXTS: _field(12, _Proto.TYPE_STRING, _DELIMITED, is_list=True),
    views.COUNTS: _field(14, _Proto.TYPE_INT64, _DELIMITED, is_list=True),
    views.VECTOR: _field(16, _Proto.TYPE_BYTES, _DELIMITED, is_list=True),
}
