"""Files that list user ids. A misread id would silently leave its user out, so any doubt refuses the file."""

import csv
import re
from pathlib import Path

import polars as pl

from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.mapping import plain_name

_COLUMNS = ("user", "user_id")
_SEPARATORS = ",\t;|"


def read_ids(path: Path) -> list[str]:
    """One on each line, or a column of a CSV or Parquet file."""
    try:
        ids = _parquet_ids(path) if path.suffix == ".parquet" else _text_ids(path)
    except (UnicodeDecodeError, csv.Error, pl.exceptions.PolarsError) as error:
        raise UnreadableFileError(f"{path} cannot be read: {error}. Save it as CSV in UTF-8, or Parquet.") from error
    for id in ids:
        if re.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+|\d+\.0+|['=].*", id):
            raise UnreadableFileError(f"{path} has the id {id}, which a spreadsheet has changed. List ids as text.")
    if not ids:
        raise UnreadableFileError(f"{path} lists no id.")
    return ids


def _text_ids(path: Path) -> list[str]:
    lines = [line for line in path.read_text("utf-8-sig").split("\n") if line.strip(" " + _SEPARATORS)]
    for separator in _SEPARATORS:
        header = [plain_name(cell) for cell in next(csv.reader(lines[:1], delimiter=separator), [])]
        if (column := next((header.index(name) for name in _COLUMNS if name in header), None)) is not None:
            rows = list(csv.reader(lines[1:], delimiter=separator, skipinitialspace=True, strict=True))
            if any(len(row) != len(header) for row in rows):
                raise UnreadableFileError(f"{path} has a row with more or fewer cells than its header. Mend it.")
            return [id for row in rows if (id := row[column].strip())]
    if any(re.search(f'[{_SEPARATORS}"{{\0]', line.strip()) for line in lines):
        raise UnreadableFileError(f"{path} has separators or quotes. Give it a header with a `user` column.")
    return [line.strip() for line in lines]


def _parquet_ids(path: Path) -> list[str]:
    schema = pl.read_parquet_schema(path)
    if not (names := [name for name in schema if plain_name(name) in _COLUMNS]):
        raise UnreadableFileError(f"{path} has no `user` or `user_id` column.")
    return pl.read_parquet(path, columns=names[:1], glob=False).to_series().drop_nulls().cast(pl.String).to_list()
