"""What CSV and Parquet files share: columns named after the fields."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_streams.chunk import FIELDS, ID_FIELDS, Chunk
from kinflow_streams.decoding.tags import split_tags
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.events import DEAD_LETTER_SCHEMA, compact_json

_ROWS_AT_ONCE = 100_000
_VALUE_FIELDS = ("ts", "gender", "age", "birth_year", "likes", "comments", "count")
_MISSING = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"]
_ROUNDED_ID = "an id looks like 1.2E+17, so a spreadsheet has rounded it: export ids as text"


def field_columns(header: Sequence[str]) -> dict[int, str]:
    """The field in each column that holds one. Case and spaces do not matter."""
    names = ["_".join(name.lower().split()) for name in header]
    if repeated := [name for name in FIELDS if names.count(name) > 1]:
        raise UnreadableFileError(f"it has two columns named `{repeated[0]}`. Rename or remove one.")
    return {n: name for n, name in enumerate(names) if name in FIELDS}


def file_origins(path: Path) -> dict[str, pl.Expr]:
    return {"source": pl.lit(str(path)), "received": pl.lit(None, pl.Int64)}


def table_chunk(path: Path, rows: pl.DataFrame, unparsed: Sequence[tuple[int, str, bytes]] = ()) -> Chunk:
    """`rows` has fields as text, and `position`. It undoes what spreadsheets and data frames do to cells."""
    header = [name for name in rows.columns if name != "position"]
    ids, values = ([name for name in header if name in group] for group in (ID_FIELDS, _VALUE_FIELDS))
    rows = rows.with_columns(pl.col(pl.String).replace("", None)).with_columns(pl.col(values).replace(_MISSING, None))
    if header:
        rows = rows.filter(pl.any_horizontal(pl.col(header).is_not_null()))
    dead_letters = pl.DataFrame([(str(path), *row) for row in unparsed], schema=DEAD_LETTER_SCHEMA, orient="row")
    if any(
        rows[name].str.contains(".", literal=True).any() or rows[name].str.contains("+", literal=True).any()
        for name in ids
    ):
        rows = rows.with_columns(pl.col(ids).str.replace(r"^(\d+)\.0+$", "$1"))
        is_rounded = pl.any_horizontal(pl.col(ids).str.contains(r"^\d([.,]\d+)?[Ee]\+\d+$")).fill_null(False)
        rounded, rows = rows.filter(is_rounded), rows.filter(~is_rounded)
        record = compact_json(rounded[header]).cast(pl.Binary)
        more = rounded.select(source=pl.lit(str(path)), position="position", cause=pl.lit(_ROUNDED_ID), record=record)
        dead_letters = pl.concat([dead_letters, more]).sort("position")
    if rows.schema.get("tags") == pl.String:
        rows = rows.with_columns(tags=split_tags(rows["tags"]))
    return Chunk(rows.with_columns(**file_origins(path)), dead_letters, frozenset(header))


def read_parquet(path: Path) -> Iterator[Chunk]:
    with pq.ParquetFile(path) as file:
        names = file.schema_arrow.names
        columns = {names[n]: field for n, field in field_columns(names).items()}
        if not {"user", "follower"} & set(columns.values()):
            raise UnreadableFileError("it has no `user` or `follower` column. Rename its columns after the fields.")
        done = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=list(columns)):
            rows = pl.DataFrame([_as_text(field, batch[name]) for name, field in columns.items()])
            yield table_chunk(path, rows.with_columns(position=done + 1 + np.arange(len(batch))))
            done += len(batch)


def _as_text(field: str, stored: pa.Array) -> pl.Series:
    if pa.types.is_timestamp(stored.type):
        stored = stored.cast(pa.timestamp(stored.type.unit))  # in UTC, whatever its zone
    column = pl.Series(field, stored.cast(pa.string()) if pa.types.is_decimal(stored.type) else stored)
    if field == "tags" and isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String))
    if column.dtype.is_nested():
        raise UnreadableFileError(f"its `{field}` column holds {column.dtype}. Store text or numbers there.")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if column.name in ID_FIELDS:  # pandas stores whole numbers as floats when some are missing
            exact_below = 2**53 if column.dtype == pl.Float64 else 2**24
            if ((column != column.floor()) | (column.abs() >= exact_below)).any():
                raise UnreadableFileError(
                    f"its `{column.name}` ids are inexact floats. Store them as text or integers."
                )
            column = column.cast(pl.Int64)
    return column.cast(pl.String)
