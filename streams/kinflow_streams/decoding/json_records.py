"""Parses JSON messages into columns. A bad message costs only its own time."""

import re
from collections.abc import Sequence
from itertools import compress, count
from typing import Any

import msgspec
import numpy as np
import polars as pl

from kinflow_streams.chunk import TEXT_FIELDS, Chunk
from kinflow_streams.decoding.tags import split_tags
from kinflow_streams.events import DEAD_LETTER_SCHEMA
from kinflow_streams.limits import MAX_RECORD_BYTES

_Id = str | int | None
_Number = str | int | float | None


class _Record(msgspec.Struct, omit_defaults=True, gc=False):
    type: str | None = None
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
    gender: _Number = None
    age: _Number = None
    birth_year: _Number = None


_decode = msgspec.json.Decoder(_Record).decode
_encoder = msgspec.json.Encoder()
_LONG_NUMBER = re.compile(rb"\d{30}")


def parse_json(messages: Sequence[bytes], origins: pl.DataFrame) -> Chunk:
    """`origins` has a row for each message, with the columns that `Chunk` always has."""
    records, causes = _decode_each(messages)
    for oversized in np.flatnonzero(np.fromiter(map(len, messages), np.int64) > MAX_RECORD_BYTES).tolist():
        records[oversized] = _Record()
        causes[oversized] = f"the message is over the limit of {MAX_RECORD_BYTES:,} bytes"
    bad = sorted(causes)
    unparsed = origins[bad].select(
        "source",
        "position",
        cause=pl.Series([causes[n] for n in bad], dtype=pl.String),
        record=pl.Series([messages[n] for n in bad], dtype=pl.Binary),
    )
    is_good = np.ones(len(messages), bool)
    is_good[bad] = False
    try:
        columns = _columns(records)
    except pl.exceptions.ComputeError:  # Polars reads no integer beyond 128 bits
        for n in compress(count(), map(_LONG_NUMBER.search, messages)):
            records[n] = _Record(*map(_with_numbers_as_text, msgspec.structs.astuple(records[n])))
        columns = _columns(records)
    return Chunk(columns.hstack(origins).filter(is_good), unparsed.cast(DEAD_LETTER_SCHEMA))


def _with_numbers_as_text(value: Any) -> Any:
    if isinstance(value, list):
        return [str(item) for item in value]
    return str(value) if isinstance(value, int) else value


def _decode_each(messages: Sequence[bytes]) -> tuple[list[_Record], dict[int, str]]:
    records: list[_Record] = []
    causes = {}
    remaining = iter(messages)
    while len(records) < len(messages):
        try:
            records.extend(map(_decode, remaining))  # keeps what it decoded before an error
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            causes[len(records)] = f"not a JSON event: {error}"
            records.append(_Record())
    return records, causes


def _columns(records: list[_Record]) -> pl.DataFrame:
    # msgspec has checked each message alone. Writing them out again is the quickest way into columns of text.
    # Quotes within values are now escaped, so this renames the key, and only where its value is a string.
    lines = _encoder.encode_lines(records).replace(b'"tags":"', b'"tag_text":"')
    schema = {**dict.fromkeys([*TEXT_FIELDS, "tag_text"], pl.String()), "tags": pl.List(pl.String)}
    columns = pl.read_ndjson(lines, schema=schema)
    if columns["tag_text"].count():
        columns = columns.with_columns(tags=pl.coalesce("tags", split_tags(columns["tag_text"])))
    return columns.drop("tag_text")
