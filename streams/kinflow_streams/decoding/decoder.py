"""Checks a chunk of records and turns it into events and dead letters."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams import clock
from kinflow_streams.arrays import Array, Mask
from kinflow_streams.chunk import NO_LETTERS, Chunk, Form, set_aside
from kinflow_streams.decoding.columns import is_filled
from kinflow_streams.decoding.event_rows import EventRows
from kinflow_streams.decoding.event_types import RecordTypes
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.decoding.times import parse_times
from kinflow_streams.events import DEAD_LETTER_SCHEMA, SCHEMA
from kinflow_streams.limits import KEPT_OF_OVERSIZED_BYTES, MAX_RECORD_BYTES
from kinflow_streams.tally import Tally

NO_EVENTS = pl.DataFrame(schema=SCHEMA)


class Decoded(NamedTuple):
    events: pl.DataFrame
    dead_letters: pl.DataFrame
    tally: Tally


def decode(chunk: Chunk, seed: int, gender_codes: Mapping[str, str]) -> Decoded:
    fields, now = Fields(chunk.records), clock.now()
    if not fields.count:
        return _with_letters(NO_EVENTS, Tally(), chunk, fields)
    types = RecordTypes(chunk, fields)
    times, is_dated = _times(fields, chunk.as_of, now)
    events = EventRows(fields, types, times, gender_codes, now).of_good_records(is_dated, seed)
    counted = fields.is_good & fields.column("is_counted").to_numpy() if chunk.is_translated else fields.is_good
    known = times[counted & (times != clock.UNDATED)]
    tally = Tally(types.counts(counted), inferred=int(np.count_nonzero(counted & types.is_inferred)))
    tally.undated = tally.events - len(known)
    if len(known):
        tally.earliest, tally.latest = int(known.min()), int(known.max())
    return _with_letters(events, tally, chunk, fields)


def _times(fields: Fields, as_of: int | None, now: int) -> tuple[Array, Mask]:
    """The time of each record, and where that is its own `ts`."""
    written = fields.word("ts")
    times, is_dated = parse_times(written), is_filled(written)
    cause = "`ts` is neither ISO 8601 nor an epoch number: write it like 2024-05-01T12:00:00Z"
    fields.reject(is_dated & (times == clock.UNDATED), cause)
    if not is_dated.all():
        received = fields.column("received").to_arrow().fill_null(clock.UNDATED if as_of is None else as_of)
        times = np.where(is_dated, times, received.to_numpy())
    fields.reject(times > now + clock.DAY, "`ts` is more than a day in the future")
    return times, is_dated


def _with_letters(events: pl.DataFrame, tally: Tally, chunk: Chunk, fields: Fields) -> Decoded:
    tally.skipped = chunk.skipped
    if not (fields.faults or len(chunk.unparsed)):
        return Decoded(events, NO_LETTERS, tally)
    parts = [NO_LETTERS, chunk.unparsed]
    if len(bad := np.flatnonzero(~fields.is_good)):
        causes, rejected = np.empty(len(bad), object), chunk.records[bad]
        for where, cause in fields.faults:
            causes[where[bad]] = cause
        parts.append(set_aside(rejected, causes.tolist(), chunk.originals(rejected["row"].to_numpy()), chunk.form))
    record = pl.col("record")
    is_oversized = record.bin.size() > MAX_RECORD_BYTES
    context = {"as_of": chunk.as_of, "given_type": chunk.fixed_type, "source_type": chunk.mapping.type}
    letters = pl.concat(parts, how="diagonal").with_columns(
        **{name: pl.lit(value, DEAD_LETTER_SCHEMA[name]) for name, value in context.items()},
        record=pl.when(is_oversized).then(record.bin.head(KEPT_OF_OVERSIZED_BYTES)).otherwise(record),
        form=pl.when(is_oversized).then(pl.lit(Form.FRAGMENT.value)).otherwise("form"),
    )
    if chunk.is_translated:  # several of a message's events may be bad
        letters = letters.unique(["place", "position", "record"], keep="last", maintain_order=True)
    tally.causes = count_causes(letters)
    return Decoded(events, letters.sort("source", "position"), tally)


def count_causes(letters: pl.DataFrame) -> dict[str, int]:
    return dict(letters["cause"].value_counts().iter_rows())
