"""Reads Parquet files."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kinflow_streams.arrays import Ints
from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.paths import follow
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.mapping import ID_FIELDS, NUMBER_FIELDS
from kinflow_streams.sources.source_file import SourceFile
from kinflow_streams.sources.tables import column_notes, field_columns, names_a_user, table_chunk

_ROWS_AT_ONCE = 100_000


def read_parquet(source: SourceFile) -> Iterator[Chunk]:
    """Positions are row numbers."""
    with pq.ParquetFile(source.path) as file:
        names = file.schema_arrow.names
        columns = field_columns(names, source.mapping, nested=True)
        if not names_a_user(columns):
            raise UnreadableFileError(
                "it has no `user` or `follower` column. Rename its columns, or map them in the `sources` setting."
            )
        source.notes.extend(column_notes(names, columns, source.mapping))
        whole_rows, done = _WholeRows(file), 0
        wanted = list({names[column.number] for column in columns.values()})
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False):
            cells = [_cells(field, _within(batch[names[n]], steps)) for field, (n, steps) in columns.items()]
            origins = source.origins(np.arange(done + 1, done + 1 + len(batch)))
            yield table_chunk(pl.DataFrame(cells), origins, partial(whole_rows.as_json, done), source.mapping)
            done += len(batch)


class _WholeRows:
    """Only dead letters need the other columns, so those are read only as far as there are any."""

    def __init__(self, file: pq.ParquetFile) -> None:
        self._batches = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
        self._held, self._start = file.schema_arrow.empty_table(), 0

    def as_json(self, first: int, rows: Ints) -> list[bytes]:
        while self._start + len(self._held) <= first + rows.max():
            passed = min(first - self._start, len(self._held))
            self._held = pa.concat_tables([self._held.slice(passed), pa.Table.from_batches([next(self._batches)])])
            self._start += passed
        taken = self._held.take(rows.astype(np.int64) + (first - self._start))
        values = zip(*map(_plain_values, taken.columns), strict=True)
        return [msgspec.json.encode(dict(zip(taken.column_names, row, strict=True)), enc_hook=str) for row in values]


def _plain_values(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
    return [value.decode(errors="replace") if isinstance(value, bytes) else value for value in column.to_pylist()]


def _within(stored: pa.Array, steps: list[str]) -> pa.Array:
    while steps and pa.types.is_struct(stored.type) and steps[0] in stored.type.names:
        stored, steps = pc.struct_field(stored, steps[0]), steps[1:]
    return pa.array([follow(value, steps) for value in stored.to_pylist()]) if steps else stored


def _cells(field: str, stored: pa.Array) -> pl.Series:
    if pa.types.is_timestamp(stored.type):
        stored = stored.cast(pa.timestamp(stored.type.unit))  # in UTC, whatever its zone
    column = pl.Series(field, stored.cast(pa.string()) if pa.types.is_decimal(stored.type) else stored)
    if field == "tags" and isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String))
    if column.dtype.is_nested():
        raise UnreadableFileError(f"its `{field}` column holds {column.dtype}. Store text or numbers there.")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if field in ID_FIELDS:  # pandas stores whole numbers as floats when some are missing
            exact_below = 2**53 if column.dtype == pl.Float64 else 2**24
            if ((column != column.floor()) | (column.abs() >= exact_below)).any():
                raise UnreadableFileError(f"its `{field}` ids are inexact floats. Store them as text or integers.")
            column = column.cast(pl.Int64)
    is_number = field in (*ID_FIELDS, *NUMBER_FIELDS) and (column.dtype.is_integer() or column.dtype == pl.Float64)
    return column if is_number or (field == "ts" and column.dtype == pl.Datetime) else column.cast(pl.String)
