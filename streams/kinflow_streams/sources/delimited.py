"""Reads CSV and its relatives, as people and spreadsheets save them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import msgspec
import polars as pl

from kinflow_streams.arrays import Ints
from kinflow_streams.chunk import Chunk, Form, in_order, set_aside
from kinflow_streams.sources.layout import COMMENT_MARKS, SPACES, Layout, find_layout
from kinflow_streams.sources.source_file import SourceFile
from kinflow_streams.sources.tables import Column, column_notes, field_columns, table_chunk
from kinflow_streams.sources.text_rows import Misshapen, TextRows, separated_rows, spaced_rows

_TOTALS = ("Total", "TOTAL", "Totals", "Total:", "Grand Total", "Grand total")


def read_delimited(source: SourceFile) -> Iterator[Chunk]:
    layout = find_layout(source)
    columns = field_columns(layout.header, source.mapping)
    source.notes.extend(column_notes(layout.header, columns, source.mapping))
    blocks = (spaced_rows if layout.separator == SPACES else separated_rows)(source.path, layout)
    for rows, following in pairwise(chain(blocks, [None])):
        assert rows
        is_last = following is None or following.cells.is_empty()
        yield _chunk(source, layout, columns, _without_totals(rows) if is_last else rows)


def _without_totals(rows: TextRows) -> TextRows:
    """A spreadsheet's last row may be its sums, which would pass for the events of a user named Total."""
    for n in range(len(rows.cells) - 1, -1, -1):
        if any(cells := rows.cells.row(n)):
            if cells[0].strip() not in _TOTALS:
                break
            totals = Misshapen(rows.positions[n], "the last row looks like a row of totals", ",".join(cells))
            return TextRows(rows.cells[:n], rows.positions[:n], [*rows.misshapen, totals])
    return rows


def _chunk(source: SourceFile, layout: Layout, columns: dict[str, Column], rows: TextRows) -> Chunk:
    used = {column.number for column in columns.values()}
    cells = rows.cells.with_columns(pl.nth(*used).str.strip_chars())
    # The header may come again, where files were joined end to end.
    is_skipped = pl.all_horizontal(pl.nth(n).str.strip_prefix("\ufeff") == layout.header[n].strip() for n in used)
    if layout.has_comments:
        is_skipped |= pl.any_horizontal(pl.nth(0).str.starts_with(mark) for mark in COMMENT_MARKS)
    is_kept = ~cells.select(is_skipped).to_series().to_numpy()
    is_kept &= rows.positions >= layout.first_line + layout.has_header
    cells = cells.filter(is_kept)

    def originals(taken: Ints) -> list[bytes]:
        stripped = cells[taken].select(pl.all().str.strip_chars())
        return [msgspec.json.encode(dict(zip(layout.header, row, strict=True))) for row in stripped.iter_rows()]

    fields = pl.DataFrame({field: cells.to_series(column.number) for field, column in columns.items()})
    chunk = table_chunk(fields, source.origins(rows.positions[is_kept]), originals, source.mapping)
    misshapen = [
        row
        for row in rows.misshapen
        if row.text.replace(layout.separator, "").strip()
        and not (layout.has_comments and row.text.lstrip().startswith(COMMENT_MARKS))
    ]
    if not misshapen:
        return chunk
    causes = [row.cause for row in misshapen]
    origins, texts = source.origins([row.position for row in misshapen]), [row.text.encode() for row in misshapen]
    return replace(chunk, unparsed=in_order(chunk.unparsed, set_aside(origins, causes, texts, Form.FRAGMENT)))
