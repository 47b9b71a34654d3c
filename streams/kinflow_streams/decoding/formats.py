"""Parses messages of any format. Each is rewritten as JSON events, which then take the same way as all others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from kinflow_streams.arrays import Ints
from kinflow_streams.chunk import Chunk, Form, in_order, set_aside
from kinflow_streams.decoding.avro import unframed
from kinflow_streams.decoding.debezium import ChangeEvents, without_schema
from kinflow_streams.decoding.jetstream import jetstream_events
from kinflow_streams.decoding.json_faults import BadMessageError, json_fault, past_limits
from kinflow_streams.decoding.json_records import parse_json
from kinflow_streams.limits import MAX_RECORD_BYTES
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.schemas import Schemas
from kinflow_streams.texts import Texts

_Causes = dict[int, str]


def parse_messages(
    messages: Sequence[bytes] | pa.Array, origins: pl.DataFrame, mapping: SourceMapping, schemas: Schemas | None = None
) -> Chunk:
    """`origins` has a row for each message. `schemas` has every id that they name, if there is a registry."""
    if mapping.format in (None, "json"):
        return parse_json(messages, origins, mapping)
    form, written = Form(mapping.format), messages.to_pylist() if isinstance(messages, pa.Array) else list(messages)
    causes = _unframe(written, schemas or {}) if mapping.may_be_avro else {}
    causes = past_limits(Texts.from_arrow(pa.array(written, pa.large_binary()))) | causes

    def originals(rows: Ints) -> list[bytes]:
        return [without_schema(written[n]) if form == Form.DEBEZIUM and n not in unread else written[n] for n in rows]

    unread = set(causes)
    if form == Form.AVRO:
        good = [n for n in range(len(written)) if n not in causes]
        chunk = parse_json([written[n] for n in good], origins[good], mapping)
    else:
        events_of = jetstream_events if form == Form.JETSTREAM else ChangeEvents(mapping)
        events, owners = _translate(written, events_of, f"a {form.title()} message", causes)
        encoded, skipped = list(map(msgspec.json.encode, events)), len(written) - len(causes) - len(np.unique(owners))
        chunk = parse_json(
            encoded, _of_events(origins, events, owners), mapping.of_picked(), lambda rows: originals(owners[rows])
        )
        chunk = replace(chunk, mapping=mapping, is_translated=True, skipped=skipped)
    bad = np.array(sorted(causes), np.int64)
    letters = in_order(chunk.unparsed, set_aside(origins[bad], [causes[n] for n in bad], originals(bad), form))
    return replace(chunk, form=form, unparsed=letters.with_columns(form=pl.lit(form.value)))


def _unframe(messages: list[bytes], schemas: Schemas) -> _Causes:
    causes = {}
    for n, message in enumerate(messages):
        try:
            messages[n] = unframed(message, schemas) if len(message) <= MAX_RECORD_BYTES else message
        except BadMessageError as error:
            causes[n] = str(error)
    return causes


def _translate(
    messages: list[bytes], events_of: Callable[[bytes], list[dict[str, Any]]], expected: str, causes: _Causes
) -> tuple[list[dict[str, Any]], Ints]:
    """The events, and the message of each. It adds to `causes`."""
    events: list[dict[str, Any]] = []
    owners: list[int] = []
    for n, message in enumerate(messages):
        try:
            events += [] if n in causes else events_of(message)
        except BadMessageError as error:
            causes[n] = str(error)
        except (msgspec.DecodeError, UnicodeError) as error:
            causes[n] = json_fault(message, error, expected)
        owners += [n] * (len(events) - len(owners))
    return events, np.array(owners, np.int64)


def _of_events(origins: pl.DataFrame, events: list[dict[str, Any]], owners: Ints) -> pl.DataFrame:
    """A message counts once, as its last event. An event with no time is undated, whenever it was sent."""
    is_dated = pl.Series([event["ts"] is not None for event in events], dtype=pl.Boolean)
    is_counted = pl.Series(np.diff(owners, append=-1) != 0)
    return origins[owners].with_columns(received=pl.when(is_dated).then("received"), is_counted=is_counted)
