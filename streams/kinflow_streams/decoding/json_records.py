"""Parses JSON messages into columns. A bad message costs only its own time."""

import re
from collections.abc import Callable, Sequence
from itertools import compress, count
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from kinflow_streams.arrays import Ints
from kinflow_streams.chunk import NO_LETTERS, Chunk, Form, set_aside
from kinflow_streams.decoding.json_faults import json_fault, past_limits
from kinflow_streams.decoding.own_fields import own_columns
from kinflow_streams.decoding.packed import packed_columns
from kinflow_streams.decoding.paths import picker
from kinflow_streams.mapping import UNMAPPED, SourceMapping
from kinflow_streams.texts import Texts

_Id = str | int | None
_Number = str | int | float | None


class _Record(msgspec.Struct, omit_defaults=True, gc=False):
    type: _Id = None
    ts: _Number = None
    user: _Id = None
    follower: _Id = None
    followee: _Id = None
    author: _Id = None
    id: _Id = None
    post: _Id = None
    text: str | None = None
    tags: list[str | int] | str | None = None
    likes: _Number = None
    comments: _Number = None
    count: _Number = None
    gender: _Number | bool = None
    age: _Number = None
    birth_year: _Number = None


_Decode = Callable[[bytes], _Record]

_AT_ONCE = 1000  # so few that their objects stay in the processor's cache
_LONG_NUMBER = re.compile(rb"\d{19}")
_decode = msgspec.json.Decoder(_Record).decode
_decode_any = msgspec.json.Decoder(dict).decode
_pack_into = msgspec.msgpack.Encoder().encode_into


def parse_json(
    messages: Sequence[bytes] | pa.Array,
    origins: pl.DataFrame,
    mapping: SourceMapping = UNMAPPED,
    originals: Callable[[Ints], list[bytes]] | None = None,
) -> Chunk:
    """`origins` has a row for each message, with the `ORIGIN_COLUMNS`. Dead letters hold `originals`, if given."""
    array = messages if isinstance(messages, pa.Array) else pa.array(messages, pa.large_binary())
    originals = originals or (lambda rows: array.take(rows).to_pylist())
    causes, decode, packed = past_limits(Texts.from_arrow(array)), _decoder(mapping), bytearray()
    quick = decode if mapping.fields else _decode
    is_good = np.ones(len(array), bool)
    is_good[list(causes)] = False
    for start in range(0, len(array), _AT_ONCE):
        some = array.slice(start, _AT_ONCE).to_numpy(zero_copy_only=False)
        some[~is_good[start : start + _AT_ONCE]] = b"{}"
        causes |= {start + n: cause for n, cause in _parse_into(packed, some.tolist(), quick, decode).items()}
    records = origins.hstack([pl.Series("row", np.arange(len(array))), *packed_columns(packed, len(array))])
    if mapping.own and mapping.own.kept:
        records = records.hstack(own_columns(array, mapping.paths(), causes))
    unparsed = NO_LETTERS
    if bad := sorted(causes):
        is_good[bad] = False
        unparsed = set_aside(origins[bad], [causes[n] for n in bad], originals(np.array(bad)), Form.MESSAGE)
        records = records.filter(is_good)
    return Chunk(records, originals, Form.MESSAGE, unparsed, mapping)


def _decoder(mapping: SourceMapping) -> _Decode:
    """Slower than `_decode`, and more forgiving."""
    pick = picker(mapping.paths())

    def decode(message: bytes) -> _Record:
        picked = pick(_decode_any(message))
        try:
            return msgspec.convert(picked, _Record)
        except msgspec.ValidationError:  # pandas writes the id 7 as 7.0 when some are missing
            return msgspec.convert({name: _as_whole(value) for name, value in picked.items()}, _Record)

    return decode


def _as_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _parse_into(packed: bytearray, messages: list[bytes], quick: _Decode, decode: _Decode) -> dict[int, str]:
    """Adds a record for each message, an empty one for a bad message. Returns the causes of those."""
    records: list[_Record] = []
    causes, remaining, end = {}, iter(messages), len(packed)
    while len(records) < len(messages):
        try:
            try:
                records.extend(map(quick, remaining))  # keeps what it decoded before an error
            except msgspec.ValidationError:
                records.append(decode(messages[len(records)]))
        except (msgspec.DecodeError, UnicodeError) as error:
            causes[len(records)] = json_fault(messages[len(records)], error)
            records.append(_Record())
    try:
        _pack_into(records, packed, end)
    except OverflowError:  # MessagePack has no integer beyond 64 bits
        for n in compress(count(), map(_LONG_NUMBER.search, messages)):
            records[n] = _Record(*map(_with_numbers_as_text, msgspec.structs.astuple(records[n])))
        _pack_into(records, packed, end)
    return causes


def _with_numbers_as_text(value: Any) -> Any:
    if isinstance(value, list):
        return [str(item) for item in value]
    return str(value) if isinstance(value, int) else value
