"""What all tables share: columns named after the fields, and cells that spreadsheets have been at."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams.arrays import Ints
from kinflow_streams.chunk import NO_LETTERS, Chunk, Form, set_aside
from kinflow_streams.decoding.columns import is_filled
from kinflow_streams.decoding.tags import split_tags
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.mapping import ID_FIELDS, NUMBER_FIELDS, SourceMapping, plain_name

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"]
_ROUNDED_ID = "an id looks like 1.2E+17, so a spreadsheet has rounded it: export ids as text"


class Column(NamedTuple):
    number: int
    within: list[str]  # the rest of a path, in a column of nested values


def field_columns(header: Sequence[str], mapping: SourceMapping, nested: bool = False) -> dict[str, Column]:
    """The column of each field that has one."""
    names, found = [plain_name(name) for name in header], {}
    for field, path in mapping.paths().items():
        name, *within = path.split(".") if nested and plain_name(path) not in names else [path]
        if names.count(plain_name(name)) > 1:
            raise UnreadableFileError(f"it has two columns named `{name}`. Rename or remove one.")
        if plain_name(name) in names:
            found[field] = Column(names.index(plain_name(name)), within)
    return found


def names_a_user(columns: Mapping[str, Column]) -> bool:
    return "user" in columns or "follower" in columns


def column_notes(header: Sequence[str], columns: Mapping[str, Column], mapping: SourceMapping) -> list[str]:
    """A misspelt name would otherwise go unnoticed."""
    used = {column.number for column in columns.values()}
    ignored = [name.strip() for n, name in enumerate(header) if n not in used and name.strip()]
    notes = [f"no column `{path}` for `{field}`" for field, path in mapping.fields.items() if field not in columns]
    return notes + [f"ignored columns: {', '.join(ignored)}"] * bool(ignored)


def table_chunk(
    cells: pl.DataFrame, origins: pl.DataFrame, originals: Callable[[Ints], list[bytes]], mapping: SourceMapping
) -> Chunk:
    """`cells` has a column for each field. Numbers may stay numbers, and an id may be an integer."""
    texts = [name for name, dtype in cells.schema.items() if dtype == pl.String]
    text_ids = [name for name in texts if name in ID_FIELDS]
    cells = cells.with_columns(
        *(_without(name, _MISSING if name in (*NUMBER_FIELDS, "gender") else [""]) for name in texts),
        *(cells[name].cast(pl.String) for name in cells.columns if name in ID_FIELDS and name not in texts),
    )
    is_kept = np.any([np.zeros(len(origins), bool), *map(is_filled, cells)], axis=0)
    unparsed = NO_LETTERS
    if text_ids and cells.select(pl.any_horizontal(pl.col(text_ids).str.contains("[.+]").any())).item():
        cells = cells.with_columns(pl.col(text_ids).str.replace(r"^(\d+)\.0+$", "$1"))
        is_rounded = pl.any_horizontal(pl.col(text_ids).str.contains(r"^\d([.,]\d+)?[Ee]\+\d+$"))
        if len(rounded := cells.select(is_rounded).to_series().arg_true().to_numpy()):
            unparsed = set_aside(origins[rounded], [_ROUNDED_ID] * len(rounded), originals(rounded), Form.ROW)
            is_kept[rounded] = False
    if "tags" in texts:
        cells = cells.with_columns(tags=split_tags(cells["tags"]))
    records = origins.hstack([pl.Series("row", np.arange(len(origins))), *cells])
    records = records if is_kept.all() else records.filter(is_kept)
    return Chunk(records, originals, Form.ROW, unparsed, mapping, frozenset(cells.columns))


def _without(name: str, blanks: list[str]) -> pl.Expr:
    return pl.when(~pl.col(name).is_in(blanks)).then(name)
