"""The one shape that every event takes after decoding, in the journal and in snapshots."""

from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams.arrays import Keys
from kinflow_streams.keys import combine, text_keys
from kinflow_streams.kinds import Kind
from kinflow_streams.texts import Texts

SCHEMA = pl.Schema(
    {
        "kind": pl.Int8(),
        "live": pl.Boolean(),  # false for a tombstone: an unfollow, a delete, an unlabel, an opt-in
        "ts": pl.Int64(),
        "user": pl.String(),
        "other": pl.String(),  # the followee, or the author of what was liked or commented on
        "id": pl.String(),
        "key": pl.Int64(),  # stands in for a missing id; in an erasure, for the user
        "post": pl.String(),  # what was liked or commented on
        "text": pl.String(),
        "tags": pl.List(pl.String),
        "likes": pl.Int32(),
        "comments": pl.Int32(),
        "count": pl.Int32(),
        "gender": pl.Int8(),
        "age": pl.Int8(),
        "age_at": pl.Int64(),
        "own": pl.String(),  # the fields that the settings keep, as a JSON object. A file with none lacks the column.
    }
)
IDENTITY_COLUMNS = ["kind", "user", "other", "id", "key"]

# Only `record` holds users' data. Older files have the first four columns alone.
DEAD_LETTER_SCHEMA = pl.Schema(
    {
        "source": pl.String(),
        "position": pl.Int64(),
        "cause": pl.String(),
        "record": pl.Binary(),  # null once a user that it names is erased
        "form": pl.String(),  # of the record: see `chunk.Form`
        "place": pl.String(),
        "received": pl.Int64(),
        "as_of": pl.Int64(),
        "given_type": pl.String(),  # by the command
        "source_type": pl.String(),  # by the settings
    }
)


def texts_of(column: pl.Series) -> Texts:
    return Texts.from_arrow(column.fill_null("").to_arrow(compat_level=pl.CompatLevel.oldest()))


def column_keys(column: pl.Series, seed: int) -> Keys:
    """The key of each string, and 0 for a null."""
    if column.null_count() == len(column):
        return np.zeros(len(column), np.int64)
    return np.where(column.is_null().to_numpy(), 0, text_keys(texts_of(column), seed))


def identity_of(kind: int | Keys, user: Keys, item: Keys) -> Keys:
    return combine(user + kind, item)


class EventKeys(NamedTuple):
    user: Keys
    other: Keys
    item: Keys  # of the id
    identity: Keys


def event_keys(events: pl.DataFrame, seed: int) -> EventKeys:
    kind, key = events["kind"].to_numpy(), events["key"].fill_null(0).to_numpy()
    user = np.where(kind == Kind.ERASE, key, column_keys(events["user"], seed))
    other = column_keys(events["other"], seed)
    item = column_keys(events["id"], seed) + key
    within_user = np.where(kind == Kind.FOLLOW, other, item)
    named = kind == Kind.FOLLOW_ID
    within_user[named] = combine(item[named], other[named])
    return EventKeys(user, other, item, identity_of(kind, user, within_user))


def compact_json(records: pl.DataFrame) -> pl.Series:
    """Each row as a JSON object without its nulls."""
    return (
        records.to_struct()
        .struct.json_encode()
        .str.replace_all(r',"\w+":null', "")
        .str.replace(r'^\{"\w+":null,?', "{")
    )
