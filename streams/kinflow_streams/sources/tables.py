"""What all tables share: columns named after the fields, and cells that spreadsheets have been at."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams.arrays import Ints
from kinflow_streams.chunk import NO_LETTERS, Chunk, Form, in_order, set_aside
from kinflow_streams.decoding.columns import any_filled
from kinflow_streams.decoding.tags import split_tags
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.mapping import ID_FIELDS, NUMBER_FIELDS, SourceMapping, plain_name

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"]
_COUNT_FIELDS = ("likes", "comments", "count", "age", "birth_year")
_GROUP_MARK = r"[,'\u00a0\u202f]"
_GROUPED = rf"^[1-9]\d{{0,2}}({_GROUP_MARK}\d{{3}})+$"
# Cells that cannot be read without a guess.
_DOUBTS = (
    (
        ID_FIELDS,
        r"^\d([.,]\d+)?[Ee]\+\d+$",
        "an id looks like 1.2E+17, so a spreadsheet has rounded it: export ids as text",
    ),
    (ID_FIELDS, _GROUPED, "an id looks like 1,234, so a spreadsheet has formatted it: export ids as text"),
    (("likes", "comments", "count"), r"^[1-9]\d{0,2}(\.\d{3})+$", "a count like 1.000 is ambiguous: write 1000 or 1"),
)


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
    notes = [
        f"no column `{path}` for `{field}`"
        for field, path in mapping.fields.items()
        if mapping.column_of(field) not in columns
    ]
    return notes + [f"ignored columns: {', '.join(ignored)}"] * bool(ignored)


def table_chunk(
    cells: pl.DataFrame, origins: pl.DataFrame, originals: Callable[[Ints], list[bytes]], mapping: SourceMapping
) -> Chunk:
    """`cells` has a column for each field. Numbers may stay numbers, and an id may be an integer."""
    texts = [name for name, dtype in cells.schema.items() if dtype == pl.String]
    cells = cells.with_columns(
        *(_without(name, _MISSING if name in (*NUMBER_FIELDS, "gender") else [""]) for name in texts),
        *(cells[name].cast(pl.String) for name in cells.columns if name in ID_FIELDS and name not in texts),
    )
    is_kept = any_filled(cells, len(origins))
    unparsed = NO_LETTERS
    if marked := [name for name in texts if name in (*ID_FIELDS, *_COUNT_FIELDS) and _has_marks(cells[name])]:
        for fields, pattern, cause in _DOUBTS:
            is_doubtful = pl.any_horizontal(False, *(cells[n].str.contains(pattern) for n in marked if n in fields))
            if len(rows := np.flatnonzero(is_kept & pl.select(is_doubtful.fill_null(False)).to_series().to_numpy())):
                letters = set_aside(origins[rows], [cause] * len(rows), originals(rows), Form.ROW)
                unparsed, is_kept[rows] = in_order(unparsed, letters), False
        cells = cells.with_columns(map(_as_plain_number, marked))
    if "tags" in texts:
        cells = cells.with_columns(tags=split_tags(cells["tags"]))
    records = origins.hstack([pl.Series("row", np.arange(len(origins))), *cells])
    records = records if is_kept.all() else records.filter(is_kept)
    return Chunk(records, originals, Form.ROW, unparsed, mapping, frozenset(cells.columns))


def _without(name: str, blanks: list[str]) -> pl.Expr:
    return pl.when(~pl.col(name).is_in(blanks)).then(name)


def _has_marks(cells: pl.Series) -> bool:
    return cells.str.contains(f"[.+{_GROUP_MARK}]").any()


def _as_plain_number(name: str) -> pl.Expr:
    """7.0 is 7. In a count so is 7,0, and 1,250 is 1250."""
    cells = pl.col(name)
    if name in ID_FIELDS:
        return cells.str.replace(r"^(\d+)\.0+$", "$1")
    ungrouped = cells.str.replace_all(_GROUP_MARK, "")
    return pl.when(cells.str.contains(_GROUPED)).then(ungrouped).otherwise(cells.str.replace(r",00?$", ""))
