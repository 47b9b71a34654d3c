"""Dead letters as a source. Each is read as it was at first, but with today's settings or a mended record."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import msgspec
import numpy as np
import polars as pl

from kinflow_streams.chunk import ORIGIN_COLUMNS, Chunk, Form
from kinflow_streams.dead_letters import LETTER_NAME, has_cause, read_edits, waiting_letters
from kinflow_streams.decoding.decoder import NO_EVENTS, Decoded, count_causes, decode
from kinflow_streams.decoding.formats import parse_messages
from kinflow_streams.decoding.paths import as_text, follow
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.mapping import FORMATS, SourceMapping, file_mapping, topic_mapping
from kinflow_streams.places import JETSTREAM_SOURCE, POSTED_SOURCE, TAKEN_LETTERS, topic_of
from kinflow_streams.schemas import Schemas
from kinflow_streams.sources.file_request import FileRequest, Replay
from kinflow_streams.sources.tables import field_columns, table_chunk
from kinflow_streams.tally import Tally

_READ_ALIKE = ("source", "form", "as_of", "given_type", "source_type")


def replay_letters(
    replay: Replay, request: FileRequest, positions: Mapping[str, int], seed: int
) -> Iterator[tuple[Decoded, dict[str, int]]]:
    """The letters that are not accepted come back as new ones. The tally leaves out those that were not chosen."""
    edits = read_edits(Path(replay.edits)) if replay.edits else None
    taken = positions.get(TAKEN_LETTERS, 0)
    for letters in waiting_letters(Journal(Path(replay.journal)), positions):
        is_chosen = has_cause(replay.cause) & pl.col("record").is_not_null()
        if edits is not None:
            is_chosen &= LETTER_NAME.is_in(list(edits))
        chosen, others = letters.filter(is_chosen), letters.filter(~is_chosen)
        if edits:
            chosen = chosen.with_columns(
                record=LETTER_NAME.replace_strict(edits, return_dtype=pl.Binary),
                form=pl.col("form").replace(Form.FRAGMENT.value, Form.MESSAGE.value),
            )
        parts = [part for alike in chosen.partition_by(_READ_ALIKE) for part in _decoded(alike, request, seed)]
        events = pl.concat([NO_EVENTS, *(part.events for part in parts)])
        left = pl.concat([others, *(part.dead_letters for part in parts)])
        taken += len(letters)
        yield Decoded(events, left, sum((part.tally for part in parts), Tally())), {TAKEN_LETTERS: taken}


def _decoded(letters: pl.DataFrame, request: FileRequest, seed: int) -> Iterator[Decoded]:
    first = letters.row(0, named=True)
    mapping, as_of = _mapping(request, first["source"]), first["as_of"]
    fixed_type, format = request.type or first["given_type"], first["form"] if first["form"] in FORMATS else None
    mapping = msgspec.structs.replace(
        mapping, type=mapping.type or first["source_type"], format=mapping.format or format
    )
    schemas = request.replay.schemas if request.replay else {}
    if first["form"] is None:  # an older letter
        letters = letters.with_columns(place="source")
    for some in _by_header(letters) if first["form"] == Form.ROW else [letters]:
        if chunk := _chunk(some, first["form"], mapping.for_type(fixed_type), schemas):
            chunk = replace(chunk, fixed_type=fixed_type, as_of=request.as_of if as_of is None else as_of)
            yield decode(chunk, seed, request.gender_codes)
            if chunk.form != Form.ROW:
                continue
            # A row in which the mapping finds nothing looks blank, and must not be dropped for that.
            some = some.filter(~np.isin(some["position"], [*chunk.records["position"], *chunk.unparsed["position"]]))
        yield Decoded(NO_EVENTS, some, Tally(causes=count_causes(some)))


def _mapping(request: FileRequest, source: str) -> SourceMapping:
    if topic := topic_of(source):
        return topic_mapping(request.mappings, topic)
    if source.startswith(JETSTREAM_SOURCE):
        return SourceMapping(format="jetstream")
    mapping = file_mapping(request.mappings, PurePath(source))
    # Posted events have our own names, whatever the settings say of all files.
    return SourceMapping(own=mapping.own) if source == POSTED_SOURCE else mapping


def _by_header(letters: pl.DataFrame) -> list[pl.DataFrame]:
    headers = [repr(list(_cells_of(record))) for record in letters["record"]]
    return letters.with_columns(alike=letters["place"] + pl.Series(headers)).partition_by("alike", include_key=False)


def _chunk(letters: pl.DataFrame, form: str | None, mapping: SourceMapping, schemas: Schemas) -> Chunk | None:
    records, origins = letters["record"].to_list(), letters.select(ORIGIN_COLUMNS)
    if form != Form.ROW:
        return None if form == Form.FRAGMENT else parse_messages(records, origins, mapping, schemas)
    rows = [list(_cells_of(record).values()) for record in records]
    try:
        columns = field_columns(list(_cells_of(records[0])), mapping, nested=True)
    except UnreadableFileError:
        return None
    cells = {field: [as_text(follow(row[n], steps)) for row in rows] for field, (n, steps) in columns.items()}
    table = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
    return table_chunk(table, origins, lambda taken: [records[n] for n in taken], mapping)


def _cells_of(record: bytes) -> dict[str, Any]:
    return msgspec.json.decode(record, type=dict[str, Any])
