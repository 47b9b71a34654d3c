"""Reads the fields that the settings ask to keep. With none, nothing here runs."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from kinflow_streams.arrays import Mask
from kinflow_streams.decoding.columns import byte_lengths, only
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.decoding.json_faults import json_fault
from kinflow_streams.decoding.paths import as_text, follow
from kinflow_streams.limits import MAX_ID_BYTES
from kinflow_streams.mapping import OWN


def own_columns(messages: pa.Array, paths: Mapping[str, str], causes: dict[int, str]) -> list[pl.Series]:
    """A second pass over JSON messages, so that the first stays as quick as it is. It adds to `causes`."""
    paths = {field: path for field, path in paths.items() if field.startswith(OWN)}
    keys = list(dict.fromkeys(key for path in paths.values() for key in (path, path.partition(".")[0])))
    decode, rows, blank = _decoder(keys), list[tuple[Any, ...]](), (None,) * len(keys)
    for n, message in enumerate(messages.to_pylist()):
        try:
            rows.append(blank if n in causes else decode(message))
        except (msgspec.DecodeError, UnicodeError) as error:
            causes[n] = json_fault(message, error)
            rows.append(blank)
    columns = []
    for field, path in paths.items():
        root, *steps = path.split(".")
        whole, outer = keys.index(path), keys.index(root)
        values = (follow(row[outer], steps) if steps and row[whole] is None else row[whole] for row in rows)
        columns.append(pl.Series(field, list(map(as_text, values)), pl.String))
    return columns


def own_word(fields: Fields, name: str, where: Mask) -> pl.Series:
    written = fields.word(OWN + name)
    fields.reject(
        where & (byte_lengths(written) > MAX_ID_BYTES), f"`{name}` is over the limit of {MAX_ID_BYTES:,} bytes"
    )
    return only(plain_words(written), where).alias(name)


def plain_words(written: pl.Series) -> pl.Series:
    """As they are stored and compared: `EN` is `en`, and `7.0` is `7`."""
    return written.str.strip_chars().str.to_lowercase().str.replace(r"^(-?\d+)\.0+$", "$1")


def _decoder(keys: list[str]) -> Callable[[bytes], tuple[Any, ...]]:
    names = {f"key{n}": key for n, key in enumerate(keys)}
    decode = msgspec.json.Decoder(msgspec.defstruct("Own", [(name, Any, None) for name in names], rename=names)).decode
    return lambda message: msgspec.structs.astuple(decode(message))
