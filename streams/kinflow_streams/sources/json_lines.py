"""Reads files with one JSON event on each line."""

import codecs
import io
from collections.abc import Iterator
from itertools import compress

import msgspec
import numpy as np
import pyarrow as pa

from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.formats import parse_messages
from kinflow_streams.decoding.maybe_json import maybe_json
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.sources.source_file import SourceFile

_BYTES_AT_ONCE = 16 * 2**20
_TELLING_KEYS = [
    ("jetstream", {"did", "time_us", "kind"}),
    ("debezium", {"op", "after", "source"}),
    ("debezium", {"schema", "payload"}),
]


def read_json_lines(source: SourceFile) -> Iterator[Chunk]:
    """Positions are line numbers."""
    with io.BufferedReader(pa.input_stream(source.path), 2**20) as stream:
        done = 0
        while lines := stream.readlines(_BYTES_AT_ONCE):
            if not done:
                lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
                _check_first_line(lines[0])
                if not (source.mapping.format or source.mapping.fields):
                    _check_format(lines[0])
            lines = list(map(bytes.strip, lines))
            is_filled = np.fromiter(map(bool, lines), bool)
            origins = source.origins(done + 1 + np.flatnonzero(is_filled))
            done += len(lines)
            if len(origins):
                yield parse_messages(list(compress(lines, lines)), origins, source.mapping.for_type(source.fixed_type))


def _check_first_line(line: bytes) -> None:
    if b"\0" in line[:100]:
        raise UnreadableFileError("it is not UTF-8 text. Save it in UTF-8.")
    if line.strip() in (b"[", b"{") or line.startswith(b"[{"):
        raise UnreadableFileError("it is not one JSON object to a line. `jq -c '.[]? // .'` rewrites it so.")


def _check_format(line: bytes) -> None:
    """Or else every line would become a dead letter."""
    keys = (maybe_json(line, dict[str, msgspec.Raw]) or {}).keys()
    for format, telling in _TELLING_KEYS:
        if keys >= telling and not keys & {"user", "follower"}:
            raise UnreadableFileError(f"it looks like {format.title()} messages. Pass --format {format}.")
