"""Opens a journal whose files may be damaged or half written."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinflow_streams import durable
from kinflow_streams.errors import DamagedJournalError
from kinflow_streams.journal.journal import Journal, numbered
from kinflow_streams.journal.parts import is_whole, read_file
from kinflow_streams.journal.records import FORMAT, Commit, Header, encode_record, read_record
from kinflow_streams.kinds import Kind
from kinflow_streams.locks import locked

log = logging.getLogger(__name__)
TORN_FOLDER = "torn"


def intact_journal(folder: Path, until: int | None = None) -> Journal:
    """Based on the newest snapshot that is whole."""
    journal = Journal(folder, until=until)
    while not _has_whole_snapshot(journal):
        journal = Journal(folder, journal.damaged | {journal.snapshot.progress.commit}, until)
    if journal.progress.commit < (newest := max(journal.damaged, default=0)):
        raise DamagedJournalError(
            f"{journal.snapshot_folder(newest)} is damaged, and so is what came before it. Restore it from a backup."
        )
    return journal


@contextmanager
def reading(folder: Path, until: int | None = None) -> Iterator[Journal]:
    """For a reader that takes its time: within the block, none of the journal's files is pruned."""
    with locked(Journal(folder).readers_lock, shared=True):
        yield intact_journal(folder, until)


def recover(folder: Path) -> Journal:
    """For the new holder of the home's lock, before any source is read or any snapshot written."""
    journal = intact_journal(folder)
    if max(numbered(journal.commits), default=0) > journal.progress.commit + 1:
        missing = journal.commit_path(journal.progress.commit + 1)
        raise DamagedJournalError(f"{missing} is missing, and later commits exist. Restore it from a backup.")
    if journal.commit_path(journal.progress.commit + 1).exists():
        _take_back(journal, journal.progress.commit + 1, None)
    elif journal.tail and _broken_files(journal, journal.tail[-1]):
        _take_back(journal, journal.tail[-1].number, journal.tail[-1])
        journal = Journal(folder, journal.damaged)
    discard_damaged_snapshots(journal)
    _discard_uncommitted(journal)
    if journal.header.format < FORMAT:
        _upgrade(journal)
    return journal


def discard_damaged_snapshots(journal: Journal) -> None:
    """Only once the commits that stand in for them have proved whole."""
    if not journal.damaged:
        return
    if broken := [path for commit in journal.tail for path in _broken_files(journal, commit)]:
        raise DamagedJournalError(f"{broken[0]} is damaged, and so is a later snapshot. Restore them from a backup.")
    for number in journal.damaged:
        log.warning("%s is damaged. The files before it are used instead.", journal.snapshot_folder(number))
        discard_snapshot(journal, number)
    journal.damaged.clear()


def discard_snapshot(journal: Journal, number: int) -> None:
    shutil.rmtree(journal.snapshot_folder(number).rename(durable.draft_in(journal.snapshots)))


def _has_whole_snapshot(journal: Journal) -> bool:
    snapshot = journal.snapshot
    folder = journal.snapshot_folder(snapshot.progress.commit)
    return all(is_whole(folder, part) for part in snapshot.parts + snapshot.dead_letters)


def _broken_files(journal: Journal, commit: Commit) -> list[Path]:
    segments = commit.segments + commit.dead_letters
    return [journal.segments / segment.file for segment in segments if not is_whole(journal.segments, segment)]


def _take_back(journal: Journal, number: int, commit: Commit | None) -> None:
    """A disk that loses power may tear what it had reported as synced. The sources' positions go back too."""
    from_kafka = commit and not commit.erases and all(place.startswith("kafka:") for place in commit.positions)
    log.warning(
        "Commit %d was torn, and is taken back. Kafka's records are read again.%s",
        number,
        "" if from_kafka else " If the last thing that this home did was an `ingest` or an `erase`, repeat it.",
    )
    (torn := journal.folder / TORN_FOLDER).mkdir(exist_ok=True)
    journal.commit_path(number).replace(torn / journal.commit_path(number).name)
    durable.sync(journal.commits)
    for path in _uncommitted(journal):
        path.replace(torn / path.name)


def _discard_uncommitted(journal: Journal) -> None:
    for path in _uncommitted(journal):
        path.unlink()
    durable.discard_drafts(journal.folder)


def _uncommitted(journal: Journal) -> list[Path]:
    committed: set[str] = set()
    for number in numbered(journal.commits):
        try:
            commit = read_record(journal.commit_path(number), Commit)
        except DamagedJournalError:  # a snapshot covers it, and pruning will remove it
            continue
        committed.update(segment.file for segment in commit.segments + commit.dead_letters)
    return [path for path in journal.segments.iterdir() if path.name not in committed]


def _upgrade(journal: Journal) -> None:
    """From format 1, whose erasures were never purged."""
    journal.note(erases=any(Kind.ERASE.value in read_file(part.path, ["kind"])["kind"] for part in journal.parts()))
    journal.header = Header(FORMAT, journal.header.id, journal.header.seed)
    durable.overwrite(journal.header_path, encode_record(journal.header))
