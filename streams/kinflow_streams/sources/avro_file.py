"""Reads Avro container files, which hold their own schema."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import fastavro
import numpy as np

from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.avro import as_json
from kinflow_streams.decoding.formats import parse_messages
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.sources.source_file import SourceFile

_RECORDS_AT_ONCE = 50_000


def read_avro(source: SourceFile) -> Iterator[Chunk]:
    """Positions are record numbers."""
    _check_whole(source.path)
    with source.path.open("rb") as file:
        records, done = fastavro.reader(file), 0
        while messages := list(map(as_json, islice(records, _RECORDS_AT_ONCE))):
            origins = source.origins(np.arange(done + 1, done + 1 + len(messages)))
            yield parse_messages(messages, origins, source.mapping.for_type(source.fixed_type))
            done += len(messages)


def _check_whole(path: Path) -> None:
    with path.open("rb") as file:
        try:
            for _ in fastavro.block_reader(file):
                pass
        except Exception as error:  # wrong bytes fail in many ways
            raise UnreadableFileError(f"it cannot be read as Avro ({error}). Check that it is whole.") from error
