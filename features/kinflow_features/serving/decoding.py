"""Reads the `feast.types.Value` messages that kinflow stores, without the seconds that importing Feast takes."""

import struct
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from kinflow_features.serving import views


def values(messages: Iterable[bytes | None], type: pa.DataType) -> list[Any]:
    """Each message has a single field, whose number the type implies."""
    decode = _DECODERS[type]
    return [decode(message) if message else None for message in messages]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts here, and where it ends."""
    number = shift = 0
    while data[at] > 127:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def _contents(message: bytes) -> Iterator[bytes]:
    """Of each length-delimited field."""
    at = 0
    while at < len(message):
        at += 1 if message[at] < 128 else 2  # the field's tag
        length, at = (message[at], at + 1) if message[at] < 128 else _varint(message, at)
        yield message[at : at + length]
        at += length


def _packed(message: bytes) -> bytes:
    return b"".join(_contents(next(_contents(message))))


def _counts(message: bytes) -> list[int]:
    data, at, counts = _packed(message), 0, []
    if data.isascii():  # each fits in one byte
        return list(data)
    while at < len(data):
        count, at = _varint(data, at)
        counts.append(count)
    return counts


_DECODERS: dict[pa.DataType, Callable[[bytes], Any]] = {
    views.COUNT: lambda message: _varint(message, 1)[0],
    views.SCORE: lambda message: struct.unpack_from("<d", message, 1)[0],
    views.FLAG: lambda message: bool(message[1]),
    views.TIME: lambda message: datetime.fromtimestamp(_varint(message, 1)[0], UTC),
    views.TEXT: lambda message: next(_contents(message)).decode(),
    views.TEXTS: lambda message: [text.decode() for text in _contents(next(_contents(message)))],
    views.COUNTS: _counts,
    views.VECTOR: lambda message: memoryview(_packed(message)).cast("f").tolist(),
}
