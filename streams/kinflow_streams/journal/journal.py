"""The journal's commits and snapshots: which stored files count, and how far each source has been read."""

import copy
import secrets
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from kinflow_streams import clock, durable
from kinflow_streams.errors import DamagedJournalError, KinflowError, WriterReplacedError
from kinflow_streams.journal.records import FORMAT, Commit, Header, Manifest, Progress, Segment

_ROWS_LIKE_ONE_COMMIT = 1000  # opening a commit's files takes about as long as replaying this many rows
_LEAST_TAIL_TO_COMPACT = 200_000

_Record = TypeVar("_Record")


class Part(NamedTuple):
    """A file of events. A snapshot's parts carry arrival and commit time as columns; a segment's are given here."""

    path: Path
    rows: int
    first_arrival: int | None = None
    committed_at: int | None = None


class Journal:
    """Anyone may read it. Only the holder of the home's lock may commit, compact or prune."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.segments, self.snapshots, self._commits = folder / "segments", folder / "snapshots", folder / "commits"
        self.header = self._open()
        self.snapshot, self.progress = Manifest(), Progress()
        self.tail: list[Commit] = []
        self.refresh()

    def refresh(self) -> None:
        """Catch up with what has been written since."""
        newest = max(_numbered(self.snapshots), default=0)
        if newest > self.snapshot.progress.commit:
            self.snapshot = _read(self.snapshot_folder(newest) / "manifest.json", Manifest)
            self.progress, self.tail = copy.deepcopy(self.snapshot.progress), []
        while (path := self._commit_path(self.progress.commit + 1)).exists():
            self._note(_read(path, Commit))

    def commit(
        self, segments: list[Segment], dead_letters: list[Segment], positions: dict[str, int], events: int
    ) -> None:
        """Make written segments count, together with the source positions that they cover."""
        commit = Commit(self.progress.commit + 1, clock.now(), segments, dead_letters, positions, events)
        try:
            durable.create(self._commit_path(commit.number), msgspec.json.encode(commit))
        except FileExistsError:
            raise WriterReplacedError(f"Another process has taken over {self.folder}. This one stops.") from None
        self._note(commit)

    def parts(self) -> list[Part]:
        """The snapshot plus the tail."""
        folder = self.snapshot_folder(self.snapshot.progress.commit)
        parts = [Part(folder / part.file, part.rows) for part in self.snapshot.parts]
        arrival = self.snapshot.progress.arrivals + 1
        for commit in self.tail:
            for segment in commit.segments:
                parts.append(Part(self.segments / segment.file, segment.rows, arrival, commit.at))
                arrival += segment.rows
        return parts

    def dead_letter_files(self) -> list[Path]:
        folder = self.snapshot_folder(self.snapshot.progress.commit)
        compacted = [folder / part.file for part in self.snapshot.dead_letters]
        return compacted + [self.segments / part.file for commit in self.tail for part in commit.dead_letters]

    def needs_snapshot(self) -> bool:
        """Once the tail takes half as long to replay as the snapshot, so compaction is a fixed share of the work."""
        tail = self.progress.arrivals - self.snapshot.progress.arrivals + _ROWS_LIKE_ONE_COMMIT * len(self.tail)
        return tail > max(_LEAST_TAIL_TO_COMPACT, sum(part.rows for part in self.snapshot.parts) // 2)

    def prune(self) -> None:
        """Keep two snapshots and the commits since the older one, which a slow reader may still be using."""
        *obsolete, kept = sorted(_numbered(self.snapshots))[:-1] or [0]
        for number in obsolete:
            shutil.rmtree(self.snapshot_folder(number))
        for number in sorted(number for number in _numbered(self._commits) if number <= kept):
            for file in _files_of([_read(self._commit_path(number), Commit)]):
                (self.segments / file).unlink(missing_ok=True)
            self._commit_path(number).unlink()

    def discard_uncommitted(self) -> None:
        """Remove what a writer left half done. No reader of sources and no compaction may be running."""
        self.refresh()
        numbers = _numbered(self._commits)
        if max(numbers, default=0) > self.progress.commit:
            missing = self._commit_path(self.progress.commit + 1)
            raise DamagedJournalError(f"{missing} is missing, and later commits exist. Restore it from a backup.")
        committed = _files_of(_read(self._commit_path(number), Commit) for number in numbers)
        for path in [*self._commits.glob(".*"), *(p for p in self.segments.iterdir() if p.name not in committed)]:
            path.unlink()
        for draft in self.snapshots.glob(".*.tmp"):
            shutil.rmtree(draft, ignore_errors=True)

    def snapshot_folder(self, commit: int) -> Path:
        return self.snapshots / f"{commit:012d}"

    def _commit_path(self, number: int) -> Path:
        return self._commits / f"{number:012d}.json"

    def _note(self, commit: Commit) -> None:
        self.tail.append(commit)
        self.progress.update(commit)

    def _open(self) -> Header:
        path = self.folder / "journal.json"
        if not path.exists():
            for folder in (self.segments, self.snapshots, self._commits):
                folder.mkdir(parents=True, exist_ok=True)
            if _numbered(self._commits) and not path.exists():
                raise DamagedJournalError(f"{path} is missing. Restore it from a backup.")
            with suppress(FileExistsError):
                durable.create(path, msgspec.json.encode(Header(FORMAT, uuid.uuid4().hex, secrets.randbits(62))))
        header = _read(path, Header)
        if header.format > FORMAT:
            raise KinflowError(f"{self.folder} has format {header.format}, newer than this kinflow's. Upgrade kinflow.")
        return header


def _read(path: Path, type: type[_Record]) -> _Record:
    try:
        return msgspec.json.decode(path.read_bytes(), type=type)
    except msgspec.DecodeError as error:
        raise DamagedJournalError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def _numbered(folder: Path) -> list[int]:
    return [int(path.stem) for path in folder.iterdir() if path.stem.isdigit()]


def _files_of(commits: Iterable[Commit]) -> set[str]:
    return {segment.file for commit in commits for segment in commit.segments + commit.dead_letters}
