"""Checks a chunk of records and turns it into events and dead letters."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams import clock
from kinflow_streams.arrays import Keys
from kinflow_streams.chunk import FIELDS, Chunk
from kinflow_streams.decoding.event_types import EVENT_TYPES, Context, Rows
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.decoding.times import parse_times
from kinflow_streams.events import SCHEMA, column_keys, compact_json
from kinflow_streams.keys import combine
from kinflow_streams.kinds import Kind
from kinflow_streams.tally import Tally

_TELLING_FIELDS = {"follow": ["follower"], "label": ["gender", "age", "birth_year"], "post": ["tags", "text"]}
_UNKNOWN_TYPE = f"`type` is none of {', '.join(EVENT_TYPES)}"
_NO_TYPE = "there is no `type`, and no `follower`, `gender`, `age`, `tags` or `text` to tell it by"


class Decoded(NamedTuple):
    events: pl.DataFrame
    dead_letters: pl.DataFrame
    tally: Tally


def decode(chunk: Chunk, seed: int, gender_codes: Mapping[str, str]) -> Decoded:
    context = Context(seed, gender_codes, clock.now())
    events, dead_letters = [pl.DataFrame(schema={**SCHEMA, "order": pl.UInt32})], [chunk.unparsed]
    tally = Tally()
    for (type_name,), records in _with_type_and_time(chunk).partition_by("event_type", as_dict=True).items():
        fields = Fields(records)
        if type_name not in EVENT_TYPES:
            fields.reject(fields.causes.is_null(), _UNKNOWN_TYPE if type_name else _NO_TYPE)
        is_dated = records["dated"]
        fields.reject(is_dated & records["time"].is_null(), "`ts` is neither ISO 8601 nor an epoch number")
        fields.reject(records["time"] > context.now + clock.DAY, "`ts` is more than a day in the future")
        made = list(EVENT_TYPES[type_name](fields, context)) if type_name in EVENT_TYPES else []
        is_good = fields.causes.is_null()
        events += [_event_rows(rows, records, is_good, seed) for rows in made]
        if not is_good.all():
            dead_letters.append(_dead_letters(records.with_columns(fields.causes).filter(~is_good)))
        if accepted := int(is_good.sum()):
            inferred, undated = (is_good & records["inferred"]).sum(), (is_good & records["time"].is_null()).sum()
            tally += Tally({type_name: accepted}, {}, int(inferred), int(undated))
    rejected = pl.concat(dead_letters).sort("source", "position")
    tally += Tally(causes=dict(rejected.group_by("cause").len().iter_rows()))
    in_order = pl.concat(events, how="diagonal").sort("order", maintain_order=True).drop("order")
    return Decoded(in_order, rejected, tally)


def _with_type_and_time(chunk: Chunk) -> pl.DataFrame:
    records, fields = chunk.records, Fields(chunk.records)
    written = fields.word("type").str.to_lowercase()
    by_cells = [
        pl.when(pl.col(name).is_not_null()).then(pl.lit(type_name))
        for type_name, names in _TELLING_FIELDS.items()
        for name in names
        if name in records.columns
    ]
    by_header = [name for name, telling in _TELLING_FIELDS.items() if chunk.header.intersection(telling)]
    only_by_header = by_header[0] if len(by_header) == 1 else None
    ts = fields.word("ts")
    return records.with_row_index("order").with_columns(
        event_type=pl.lit(chunk.fixed_type)
        if chunk.fixed_type
        else pl.coalesce(written, *by_cells, pl.lit(only_by_header, pl.String)),
        inferred=written.is_null() & (chunk.fixed_type is None),
        dated=ts.is_not_null(),
        time=pl.when(ts.is_null())
        .then(pl.coalesce("received", pl.lit(chunk.as_of, pl.Int64)))
        .otherwise(parse_times(ts)),
    )


def _event_rows(rows: Rows, records: pl.DataFrame, is_good: pl.Series, seed: int) -> pl.DataFrame:
    events = pl.DataFrame({**rows.columns, "ts": records["time"].fill_null(clock.UNDATED), "order": records["order"]})
    if rows.kind in (Kind.POST, Kind.LIKE, Kind.COMMENT) and events["id"].has_nulls():
        stand_in = np.where(records["dated"].to_numpy(), _content_keys(events, seed), _place_keys(records, seed))
        events = events.with_columns(key=pl.when(pl.col("id").is_null()).then(pl.Series(stand_in)))
    events = events.filter(is_good if rows.where is None else is_good & rows.where)
    events = events.with_columns(kind=rows.kind.value, live=rows.live)
    return events.cast({name: SCHEMA[name] for name in events.columns if name != "order"})


def _content_keys(events: pl.DataFrame, seed: int) -> Keys:
    keys = events["ts"].to_numpy()
    for column in events.drop("ts", "order"):
        as_text = column.list.sort().list.join("\n") if column.dtype == pl.List else column.cast(pl.String)
        keys = combine(keys, column_keys(as_text, seed))
    return keys


def _place_keys(records: pl.DataFrame, seed: int) -> Keys:
    # The source's own time tells a recreated topic's offsets from the old one's.
    place = combine(column_keys(records["place"], seed), records["received"].fill_null(0).to_numpy())
    return combine(place, records["position"].to_numpy())


def _dead_letters(rejected: pl.DataFrame) -> pl.DataFrame:
    as_json = compact_json(rejected.select(name for name in FIELDS if name in rejected.columns))
    return rejected.select("source", "position", "cause", record=as_json.cast(pl.Binary))
