"""Reduces the journal to the winning event of each identity. Stored, that is a snapshot."""

import uuid
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec
import polars as pl

from kinflow_streams import durable
from kinflow_streams.erasure import without_erased
from kinflow_streams.events import IDENTITY_COLUMNS, SCHEMA, event_keys
from kinflow_streams.journal.journal import Journal, Part
from kinflow_streams.journal.parts import group_parts, read_file, read_parts, write_part
from kinflow_streams.journal.records import FORMAT, Manifest
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.winners import Winners


def winning_events(parts: Sequence[Part], seed: int, kinds: Collection[Kind] = tuple(Kind)) -> Iterator[pl.DataFrame]:
    """In batches, with tombstones and without erased users. Two passes keep only keys in memory, not text."""
    winners, erased = Winners(), KeyIndex()
    is_wanted = pl.col("kind").is_in([kind.value for kind in kinds])
    for group in group_parts(parts):
        events = read_parts(group, [*IDENTITY_COLUMNS, "ts"])
        erased.add(events.filter(kind=Kind.ERASE.value)["key"].to_numpy())
        events = events.filter(is_wanted)
        winners.offer(event_keys(events, seed).identity, events["ts"].to_numpy(), events["arrival"].to_numpy())
    for group in group_parts(parts):
        events = read_parts(group, SCHEMA.names()).filter(is_wanted)
        rows = winners.rows(event_keys(events, seed).identity)
        yield without_erased(events.filter(winners.stamps[rows, 1] == events["arrival"].to_numpy()), erased, seed)


def write_snapshot(folder: Path) -> None:
    """Compact everything committed so far. Commits may go on meanwhile."""
    journal = Journal(folder)
    if not journal.tail:
        return
    draft = journal.snapshots / f".{uuid.uuid4().hex}.tmp"
    draft.mkdir()
    parts = [
        write_part(draft, events) for events in winning_events(journal.parts(), journal.header.seed) if len(events)
    ]
    dead_letters = [write_part(draft, letters) for letters in _merged(journal.dead_letter_files())]
    (draft / "manifest.json").write_bytes(msgspec.json.encode(Manifest(FORMAT, journal.progress, parts, dead_letters)))
    durable.move_folder(draft, journal.snapshot_folder(journal.progress.commit))


def _merged(files: list[Path]) -> Iterator[pl.DataFrame]:
    for group in group_parts(Part(path, 0) for path in files):
        yield pl.concat([read_file(part.path) for part in group])
