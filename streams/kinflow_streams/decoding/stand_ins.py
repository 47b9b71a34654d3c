"""Keys that stand in for an id. They are stored, so how they are made is part of the stored format."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from kinflow_streams.arrays import Keys, Mask
from kinflow_streams.decoding.columns import is_filled, masked
from kinflow_streams.decoding.event_types import RecordTypes
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.events import column_keys
from kinflow_streams.keys import combine

_CONTENT = {
    ("post",): ("user", "id", "text", "tags", "likes", "comments"),
    ("like", "comment"): ("user", "other", "id", "post", "count"),
}
_OWN_CONTENT = ("user", "other", "post", "count", "own")


def stand_in_keys(
    columns: Mapping[str, pl.Series], fields: Fields, types: RecordTypes, is_dated: Mask, seed: int
) -> pl.Series:
    """Without an id, a record with its own `ts` is its content, and any other its place. An erasure is its user."""
    keys, is_erasure = np.zeros(fields.count, np.int64), types.are("erase")
    lacks_id = types.are("post", "like", "comment", *types.own.events) & ~is_filled(columns["id"])
    for type_names, content in (*_CONTENT.items(), (types.own.events, _OWN_CONTENT)):
        if (where := lacks_id & is_dated & types.are(*type_names)).any():
            keys[where] = _content_keys(columns, content, pl.Series(where), seed)
    if (where := lacks_id & ~is_dated).any():
        keys[where] = _place_keys(fields, pl.Series(where), seed)
    if is_erasure.any():
        keys[is_erasure] = column_keys(columns["user"].filter(pl.Series(is_erasure)), seed)
    if types.own.events:  # they share one kind, so their key also tells the types apart
        own_types = types.own_names()
        return masked(keys + column_keys(own_types, seed), lacks_id | is_erasure | is_filled(own_types))
    return masked(keys, lacks_id | is_erasure)


def _content_keys(columns: Mapping[str, pl.Series], content: tuple[str, ...], where: pl.Series, seed: int) -> Keys:
    keys = columns["ts"].filter(where).to_numpy()
    for name in content:
        if name not in columns:
            keys = combine(keys, np.zeros_like(keys))
            continue
        column = columns[name].filter(where)
        as_text = column.list.sort().list.join("\n") if name == "tags" else column.cast(pl.String)
        keys = combine(keys, column_keys(as_text, seed))
    return keys


def _place_keys(fields: Fields, where: pl.Series, seed: int) -> Keys:
    place, received, position = (fields.column(name).filter(where) for name in ("place", "received", "position"))
    # The source's own time tells a recreated topic's offsets from the old one's.
    return combine(combine(column_keys(place, seed), received.fill_null(0).to_numpy()), position.to_numpy())
