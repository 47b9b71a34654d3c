"""The dead letters that are still waiting, and the export in which people mend them.

The journal's letters are a queue. A replay takes letters from its front and puts back those that did not get through,
in the same commit as the events of those that did. So a letter is accepted once, whenever the process dies.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from kinflow_streams.chunk import NO_LETTERS
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import read_file
from kinflow_streams.places import TAKEN_LETTERS
from kinflow_streams.schemas import schema_ids

_AT_ONCE = 50_000

# It outlasts a replay, as a place in the queue would not.
LETTER_NAME = pl.concat_str(pl.coalesce("place", "source"), "position", "received", separator="@", ignore_nulls=True)


class _Edit(msgspec.Struct):
    letter: str
    record: msgspec.Raw


def waiting_letters(journal: Journal, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
    """In order, with every column of `DEAD_LETTER_SCHEMA`."""
    to_skip, held = positions.get(TAKEN_LETTERS, 0), [NO_LETTERS]
    for path in journal.dead_letter_files():
        if to_skip and (count := len(read_file(path, ["position"]))) <= to_skip:
            to_skip -= count
            continue
        held.append(read_file(path).slice(to_skip))
        to_skip = 0
        if len(held) > 1000 or sum(map(len, held)) >= _AT_ONCE:
            yield from pl.concat(held, how="diagonal", rechunk=True).iter_slices(_AT_ONCE)
            held = [NO_LETTERS]
    yield from pl.concat(held, how="diagonal", rechunk=True).iter_slices(_AT_ONCE)


def named_schemas(letters: Iterable[pl.DataFrame]) -> set[int]:
    """The ids that the letters which are still Avro name."""
    return {id for some in letters for id in schema_ids(some["record"].drop_nulls())}


def has_cause(text: str | None) -> pl.Expr:
    return pl.col("cause").str.to_lowercase().str.contains((text or "").lower(), literal=True)


def exported(letters: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """A record is an object where it is one, null if it was erased, and otherwise text."""
    for letter in letters.select("source", "position", "cause", "record", letter=LETTER_NAME).iter_rows(named=True):
        yield letter | {"record": _readable(letter["record"])}


def write_export(path: Path, letters: Iterable[pl.DataFrame]) -> int:
    count = 0
    with path.open("xb") as file:
        for some in letters:
            file.write(msgspec.json.Encoder().encode_lines(exported(some)))
            count += len(some)
    return count


def read_edits(path: Path) -> dict[str, bytes]:
    """The records of an export that are objects, by letter name."""
    edits = {}
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                edit = msgspec.json.decode(line, type=_Edit) if line.strip() else None
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise UnreadableFileError(
                    f"Line {number} of {path} is not an exported letter: {error}. Mend it."
                ) from None
            if edit and (record := bytes(edit.record)).startswith(b"{"):
                edits[edit.letter] = record
    return edits


def _readable(record: bytes | None) -> msgspec.Raw | str | None:
    if record is None:
        return None
    try:
        if record.decode().lstrip().startswith("{"):
            msgspec.json.decode(record, type=msgspec.Raw)
            return msgspec.Raw(record.translate(bytes.maketrans(b"\r\n", b"  ")).strip())
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        pass
    return record.decode(errors="backslashreplace")
