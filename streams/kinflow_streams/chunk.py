"""What a source hands to the decoder."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from kinflow_streams.arrays import Ints
from kinflow_streams.events import DEAD_LETTER_SCHEMA
from kinflow_streams.mapping import UNMAPPED, SourceMapping

ORIGIN_COLUMNS = ("source", "position", "place", "received")
NO_LETTERS = pl.DataFrame(schema=DEAD_LETTER_SCHEMA)


class Form(StrEnum):
    """How a dead letter holds its record. These words are part of the stored format."""

    MESSAGE = "message"  # the bytes that were sent
    ROW = "row"  # a table's row, as a JSON object of all its columns
    FRAGMENT = "fragment"  # a line that does not fit its header, or the start of an oversized record
    # A message of that format. Avro that could be decoded is held as JSON.
    AVRO = "avro"
    DEBEZIUM = "debezium"
    JETSTREAM = "jetstream"


@dataclass(frozen=True)
class Chunk:
    """Records that were parsed but not yet checked.

    `records` has any of `FIELDS`: `tags` as a list of strings, `NUMBER_FIELDS` as strings or numbers (`ts` may be a
    time), and the rest as strings. It always has these: `source` and `position`, which a dead letter shows; `place`,
    a name for the source that never changes; `received`, the source's own time for the record, if it has one; and
    `row`, which `originals` turns into the record as it was written.
    """

    records: pl.DataFrame
    originals: Callable[[Ints], list[bytes]]
    form: Form
    unparsed: pl.DataFrame  # `ORIGIN_COLUMNS`, `cause`, `record` and `form`
    mapping: SourceMapping = UNMAPPED
    header: frozenset[str] = frozenset()  # a table's fields, which tell the type of a row whose cells cannot
    fixed_type: str | None = None  # wins over the mapping's
    as_of: int | None = None
    # Its records were made from another format's messages. They state their types, and `is_counted` marks one of each.
    is_translated: bool = False
    skipped: int = 0  # messages that are rightly no event


def in_order(*letters: pl.DataFrame) -> pl.DataFrame:
    """One source's letters, by position."""
    return pl.concat(letters, how="diagonal").sort("position")


def set_aside(origins: pl.DataFrame, causes: list[str], records: list[bytes], form: Form) -> pl.DataFrame:
    """The start of a dead letter for each row of `origins`."""
    columns: dict[str, list[str] | list[bytes]] = {
        "cause": causes,
        "record": records,
        "form": [form.value] * len(causes),
    }
    return origins.select(ORIGIN_COLUMNS).hstack([pl.Series(n, c, DEAD_LETTER_SCHEMA[n]) for n, c in columns.items()])
