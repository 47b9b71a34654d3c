"""Writes batches as Parquet or CSV. The file appears whole or not at all."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_streams import durable
from kinflow_streams.errors import KinflowError

_ROW_GROUP_BYTES = 32 * 2**20
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet may take for a formula, a number, a date, a truth value or an error.
_NOT_PLAINLY_TEXT = rf"(?i)^(\P{{L}}|$|(true|false)\s*$|({_MONTH})[a-z]*[\s./,-]*\d[\d\s./,:-]*$)"


def write(path: Path, schema: pa.Schema, batches: Iterable[pa.Table], overwrite: bool, raw: bool) -> int:
    """In the format that the name implies. Returns the number of rows."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise KinflowError(f"{path} must end in .parquet or .csv, which decides its format.")
    with _whole_file(path, overwrite) as file:
        if path.suffix.lower() == ".csv":
            return _write_csv(file, schema, batches, raw)
        return _write_parquet(file, schema, batches)


def _write_parquet(file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.Table]) -> int:
    rows, size, group = 0, 0, [schema.empty_table()]
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            if size > _ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                size, group = 0, []
            group.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
        writer.write_table(pa.concat_tables(group))
    return rows


def _write_csv(file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.Table], raw: bool) -> int:
    # Without the mark, Excel reads UTF-8 as the local code page.
    file.write((b"" if raw else codecs.BOM_UTF8) + ",".join(schema.names).encode() + b"\n")
    rows, cells = 0, [_cells(field, raw).alias(field.name) for field in schema]
    for batch in batches:
        lines = pl.DataFrame(batch).select(cells).write_csv(include_header=False, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        file.write(lines.encode())
        rows += len(batch)
    return rows


def _cells(field: pa.Field, raw: bool) -> pl.Expr:
    column = pl.col(field.name)
    if pa.types.is_large_list(field.type):
        as_json = pl.struct(v=column).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(column.is_not_null()).then(as_json)
    if pa.types.is_large_string(field.type) and not raw:
        return pl.when(column.str.contains(_NOT_PLAINLY_TEXT)).then("'" + column).otherwise(column)
    return column


@contextmanager
def _whole_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    def check_name() -> None:
        if path.is_dir():
            raise KinflowError(f"{path} is a folder. Choose another name.")
        if not overwrite and (path.exists() or path.is_symlink()):
            raise KinflowError(f"{path} exists. Choose another name, or add --overwrite.")

    check_name()
    if not path.parent.is_dir():
        raise KinflowError(f"There is no folder {path.parent}. Create it, or choose another place.")
    draft = durable.draft_in(path.parent)
    try:
        with draft.open("wb") as file:
            yield file
        durable.sync(draft)
        check_name()  # an export can take minutes
        draft.replace(path)
    except OSError as error:
        raise KinflowError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from None
    finally:
        draft.unlink(missing_ok=True)
