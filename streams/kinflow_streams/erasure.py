"""Keeps erased users out of what is stored."""

import polars as pl

from kinflow_streams.events import column_keys
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind


def without_erased(events: pl.DataFrame, erased: KeyIndex, seed: int) -> pl.DataFrame:
    """Drop the events that name an erased user.

    Someone else's like or comment stays as a nameless tombstone, so that an older version of it cannot come back.
    """
    if not len(erased):
        return events
    as_user = pl.Series(erased.has(column_keys(events["user"], seed)))
    as_other = pl.Series(erased.has(column_keys(events["other"], seed)))
    is_reaction = events["kind"].is_in([Kind.LIKE, Kind.COMMENT])
    nameless = events.with_columns(pl.when(~as_other).then(pl.col("other", "post")), live=events["live"] & ~as_other)
    return nameless.filter(~as_user & (is_reaction | ~as_other))
