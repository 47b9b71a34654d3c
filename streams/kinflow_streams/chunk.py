"""What a source hands to the decoder."""

from dataclasses import dataclass, field

import polars as pl

from kinflow_streams.events import DEAD_LETTER_SCHEMA

ID_FIELDS = ("user", "follower", "followee", "author", "id", "post")
TEXT_FIELDS = ("type", "ts", *ID_FIELDS, "text", "likes", "comments", "count", "gender", "age", "birth_year")
FIELDS = (*TEXT_FIELDS, "tags")


@dataclass
class Chunk:
    """Records that were parsed but not yet checked.

    `records` has any of `TEXT_FIELDS` as strings and `tags` as a list of strings, and always these:
    `source` and `position`, which a dead letter shows; `place`, a name for the source that never changes;
    and `received`, the source's own time for the record, if it has one.
    """

    records: pl.DataFrame
    unparsed: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DEAD_LETTER_SCHEMA))
    header: frozenset[str] = frozenset()  # a table's columns, which tell the type of a row whose cells cannot
    fixed_type: str | None = None
    as_of: int | None = None
