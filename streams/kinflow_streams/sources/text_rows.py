"""Splits a text table into cells."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kinflow_streams.arrays import Ints
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.limits import MAX_RECORD_BYTES
from kinflow_streams.sources.layout import Layout

_SPACED_BYTES_AT_ONCE = 2**21
_MISFIT = "the row has {} cells and the header {}"


class Misshapen(NamedTuple):
    position: int
    cause: str
    text: str


class TextRows(NamedTuple):
    cells: pl.DataFrame  # a column for each of the header's
    positions: Ints
    misshapen: list[Misshapen]


def separated_rows(path: Path, layout: Layout) -> Iterator[TextRows]:
    """Positions are row numbers, not counting empty lines below the header."""
    names, misshapen = [str(n) for n in range(len(layout.header))], []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        misshapen.append(Misshapen(row.number, _MISFIT.format(row.actual_columns, len(names)), row.text))
        return "skip"

    quote = _uses_quoting(path, layout.first_line, layout.separator) and '"'
    batches = pa.csv.open_csv(
        pa.input_stream(path),
        pa.csv.ReadOptions(
            use_threads=False, block_size=MAX_RECORD_BYTES, skip_rows=layout.first_line - 1, column_names=names
        ),
        pa.csv.ParseOptions(
            delimiter=layout.separator, quote_char=quote, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    next_row = layout.first_line
    for batch in batches:
        # The parser may have read ahead, so take only the misshapen rows that lie among this batch's.
        numbers = np.arange(next_row, next_row + len(batch) + len(misshapen))
        positions = numbers[~np.isin(numbers, [row.position for row in misshapen])][: len(batch)]
        next_row = int(positions.max(initial=next_row - 1)) + 1
        among = [row for row in misshapen if row.position < next_row]
        del misshapen[: len(among)]
        yield TextRows(pl.DataFrame(batch), positions, among)
    yield TextRows(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), np.zeros(0, np.int64), misshapen)


def spaced_rows(path: Path, layout: Layout) -> Iterator[TextRows]:
    """Cells between runs of spaces and tabs, with no quoting. Positions are line numbers."""
    width, first = len(layout.header), layout.first_line
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig") as text:
        for _ in range(first - 1):
            text.readline()
        while lines := text.readlines(_SPACED_BYTES_AT_ONCE):
            split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pa.array(lines)))
            counts = split.value_lengths().to_numpy()
            fitting = split.filter(counts == width)
            cells = pl.DataFrame({str(n): pc.list_element(fitting, n) for n in range(width)})
            others = np.flatnonzero(counts != width).tolist()
            misshapen = [Misshapen(first + n, _MISFIT.format(counts[n], width), lines[n].strip()) for n in others]
            yield TextRows(cells, first + np.flatnonzero(counts == width), misshapen)
            first += len(lines)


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
