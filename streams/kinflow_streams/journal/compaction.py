"""Reduces the journal to the winning event of each identity. Stored, that is a snapshot."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from kinflow_streams import durable
from kinflow_streams.arrays import Keys
from kinflow_streams.erasure import without_erased, without_erased_records
from kinflow_streams.errors import DamagedJournalError
from kinflow_streams.events import IDENTITY_COLUMNS, SCHEMA, event_keys
from kinflow_streams.journal.journal import Journal, Part, numbered
from kinflow_streams.journal.parts import group_parts, read_file, read_parts, write_part
from kinflow_streams.journal.records import FORMAT, Commit, Manifest, encode_record, read_record
from kinflow_streams.journal.recovery import TORN_FOLDER, discard_damaged_snapshots, discard_snapshot, intact_journal
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.keys import shard_of
from kinflow_streams.kinds import Kind
from kinflow_streams.locks import locked, try_lock
from kinflow_streams.winners import Winners

_MOST_ROWS_IN_MEMORY = 500_000_000  # about 20 GB; a larger journal is read once for each share of its identities


def winning_events(parts: Sequence[Part], seed: int, kinds: Collection[Kind] = tuple(Kind)) -> Iterator[pl.DataFrame]:
    """In batches, with tombstones and without erased users. Two passes keep only keys in memory, not text."""
    erased, is_wanted = erased_keys(parts), pl.col("kind").is_in([kind.value for kind in kinds])
    shares = 1 + sum(part.rows for part in parts) // _MOST_ROWS_IN_MEMORY

    def batches(columns: Sequence[str], share: int) -> Iterator[tuple[pl.DataFrame, Keys]]:
        for group in group_parts(parts):
            events = read_parts(group, columns).filter(is_wanted)
            identities = event_keys(events, seed).identity
            is_in_share = shard_of(identities, shares) == share
            yield events.filter(is_in_share), identities[is_in_share]

    for share in range(shares):
        winners = Winners()
        for events, identities in batches([*IDENTITY_COLUMNS, "ts"], share):
            winners.offer(identities, events["ts"].to_numpy(), events["arrival"].to_numpy())
        for events, identities in batches(SCHEMA.names(), share):
            has_won = winners.stamps[winners.rows(identities), 1] == events["arrival"].to_numpy()
            yield without_erased(events.filter(has_won), erased, seed)


def erased_keys(parts: Sequence[Part]) -> KeyIndex:
    erasures = (read_file(part.path, ["kind", "key"]).filter(kind=Kind.ERASE.value) for part in parts)
    return KeyIndex.of(np.concatenate([np.zeros(0, np.int64), *(some["key"].to_numpy() for some in erasures)]))


def compact(folder: Path) -> None:
    """Write a snapshot of everything committed so far, and remove what it makes obsolete. Commits may go on."""
    journal = write_snapshot(folder)
    if lock := try_lock(journal.readers_lock):  # or else after the next snapshot
        with lock:
            _prune(journal)


def compact_wholly(folder: Path, commit: int) -> None:
    """Leave no file from before this commit, which has no events. The snapshot is stored twice, in case of damage."""
    shutil.rmtree(folder / TORN_FOLDER, ignore_errors=True)
    if commit == 1:
        return
    journal = write_snapshot(folder, until=commit - 1)
    manifest = msgspec.structs.replace(journal.snapshot, progress=Journal(folder, until=commit).progress)
    with _new_snapshot(journal, commit) as draft:
        shutil.copytree(journal.snapshot_folder(commit - 1), draft, dirs_exist_ok=True)
        (draft / "manifest.json").write_bytes(encode_record(manifest))
    with locked(journal.readers_lock):
        _prune(journal)


def write_snapshot(folder: Path, until: int | None = None) -> Journal:
    """Returns the journal with the new snapshot."""
    journal = intact_journal(folder, until)
    discard_damaged_snapshots(journal)
    if journal.tail:
        seed, erased = journal.header.seed, erased_keys(journal.parts())
        with _new_snapshot(journal, journal.progress.commit) as draft:
            parts = [write_part(draft, events) for events in winning_events(journal.parts(), seed) if len(events)]
            letters = [
                write_part(draft, without_erased_records(some, erased, seed))
                for some in _merged(journal.dead_letter_files())
            ]
            (draft / "manifest.json").write_bytes(encode_record(Manifest(FORMAT, journal.progress, parts, letters)))
    return Journal(folder, until=journal.progress.commit)


@contextmanager
def _new_snapshot(journal: Journal, commit: int) -> Iterator[Path]:
    (draft := durable.draft_in(journal.snapshots)).mkdir()
    try:
        yield draft
        durable.move_folder(draft, journal.snapshot_folder(commit))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _prune(journal: Journal) -> None:
    """Keep two snapshots and the commits since the older, which stand in for the newer if it is damaged."""
    *obsolete, kept = numbered(journal.snapshots)[:-1] or [0]
    for number in obsolete:
        discard_snapshot(journal, number)
    for path in (journal.commit_path(number) for number in numbered(journal.commits) if number <= kept):
        with suppress(DamagedJournalError):  # then its segments go at the next start, as uncommitted ones
            commit = read_record(path, Commit)
            for segment in commit.segments + commit.dead_letters:
                (journal.segments / segment.file).unlink(missing_ok=True)
        path.unlink()


def _merged(files: list[Path]) -> Iterator[pl.DataFrame]:
    for group in group_parts(Part(path, 0) for path in files):
        yield pl.concat([read_file(part.path) for part in group], how="diagonal")
