"""Reads CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from kinflow_streams.chunk import Chunk
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.limits import MAX_RECORD_BYTES
from kinflow_streams.sources.tables import field_columns, table_chunk

_SEPARATORS = ",\t;|"
_HEADER_WITHIN_LINES = 50


def read_delimited(path: Path) -> Iterator[Chunk]:
    """Positions are row numbers, not counting empty lines below the header."""
    header_line, separator, header = _find_header(path)
    columns, is_quoted = field_columns(header), _uses_quoting(path, header_line, separator)
    names = [str(n) for n in range(len(header))]
    misshapen: list[pa.csv.InvalidRow] = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        misshapen.append(row)
        return "skip"

    batches = pa.csv.open_csv(
        pa.input_stream(path),
        pa.csv.ReadOptions(
            use_threads=False, block_size=MAX_RECORD_BYTES, skip_rows=header_line - 1, column_names=names
        ),
        pa.csv.ParseOptions(
            delimiter=separator, quote_char=is_quoted and '"', newlines_in_values=True, invalid_row_handler=set_aside
        ),
        pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), include_columns=[names[n] for n in columns]
        ),
    )
    next_row = header_line
    for batch in batches:
        # The parser may have read ahead, so take only the misshapen rows that lie among this batch's.
        numbers = np.arange(next_row, next_row + len(batch) + len(misshapen))
        positions = numbers[~np.isin(numbers, [row.number for row in misshapen])][: len(batch)]
        next_row = int(positions.max(initial=next_row - 1)) + 1
        among = [row for row in misshapen if row.number < next_row]
        del misshapen[: len(among)]
        cells = pl.DataFrame(batch.rename_columns(list(columns.values()))).select(pl.all().str.strip_chars())
        # The header may come again, where files were joined end to end.
        is_header = pl.all_horizontal(
            pl.col(field).str.strip_prefix("\ufeff").eq_missing(header[n].strip()) for n, field in columns.items()
        )
        rows = cells.with_columns(position=positions).filter((pl.col("position") > header_line) & ~is_header)
        yield table_chunk(path, rows, _causes(among, separator))
    yield table_chunk(path, pl.DataFrame(schema={"position": pl.Int64}), _causes(misshapen, separator))


def _find_header(path: Path) -> tuple[int, str, list[str]]:
    """The first line that names an acting user, the separator that makes it do so, and its cells."""
    with pa.input_stream(path) as stream:
        lines = re.split(r"\r\n?|\n", stream.read(2**16).decode("utf-8-sig", errors="replace"))
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if {"user", "follower"} & set(field_columns(cells).values()):
                if f'{separator} "' in line:
                    raise UnreadableFileError("its cells have a space before the opening quote. Remove those spaces.")
                return number, separator, cells
    raise UnreadableFileError(
        "it has no header with a `user` or `follower` column. Add one, such as `follower,followee`."
    )


def _uses_quoting(path: Path, header_line: int, separator: str) -> bool:
    """A stray quote would swallow the rows after it. Between tabs, quotes that do not pair up are plain text."""
    with pa.input_stream(path) as stream:
        if not any(b'"' in block for block in iter(partial(stream.read, 2**22), b"")):
            return False
    csv.field_size_limit(MAX_RECORD_BYTES)
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", newline="") as text:
        rows, done = csv.reader(islice(text, header_line - 1, None), delimiter=separator, strict=True), 0
        try:
            for _ in rows:
                done = rows.line_num
        except csv.Error as error:
            if separator == "\t":
                return False
            raise UnreadableFileError(
                f"the row at line {header_line + done} is malformed: {error}. "
                "Close its quote, or double the quotes inside it."
            ) from error
    return True


def _causes(rows: list[pa.csv.InvalidRow], separator: str) -> list[tuple[int, str, bytes]]:
    return [
        (row.number, f"the row has {row.actual_columns} cells and the header {row.expected_columns}", row.text.encode())
        for row in rows
        if row.text.replace(separator, "").strip()
    ]
