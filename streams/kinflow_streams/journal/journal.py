"""The journal's commits and snapshots: which stored files count, and how far each source has been read."""

import copy
import secrets
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kinflow_streams import clock, durable
from kinflow_streams.errors import DamagedJournalError, KinflowError, WriterReplacedError
from kinflow_streams.journal.records import (
    FORMAT,
    Commit,
    Header,
    Manifest,
    Progress,
    Segment,
    encode_record,
    read_record,
)
from kinflow_streams.stopwatch import timed

_ROWS_LIKE_ONE_COMMIT = 1000  # opening a commit's files takes about as long as replaying this many rows
_LEAST_TAIL_TO_COMPACT = 200_000


class Part(NamedTuple):
    """A file of events. A snapshot's parts carry arrival and commit time as columns; a segment's are given here."""

    path: Path
    rows: int
    first_arrival: int | None = None
    committed_at: int | None = None


class Journal:
    """Anyone may read it. Only the holder of the home's lock may commit, compact or prune."""

    def __init__(self, folder: Path, damaged: Collection[int] = (), until: int | None = None) -> None:
        """It passes over `damaged` snapshots, and sees nothing after commit `until`."""
        self.folder, self.damaged, self._until = folder, set(damaged), until or 2**63
        self.segments, self.snapshots, self.commits = folder / "segments", folder / "snapshots", folder / "commits"
        self.header_path, self.readers_lock = folder / "journal.json", folder / "readers.lock"
        self.header = self._open()
        self.snapshot, self.progress = Manifest(), Progress()
        self.tail: list[Commit] = []
        self.refresh()

    def refresh(self) -> None:
        """Catch up with what has been written since. A torn last commit does not count."""
        for number in sorted(set(numbered(self.snapshots)) - self.damaged, reverse=True):
            if self.snapshot.progress.commit < number <= self._until:
                try:
                    self.snapshot = read_record(self.snapshot_folder(number) / "manifest.json", Manifest)
                    self.progress, self.tail = copy.deepcopy(self.snapshot.progress), []
                except DamagedJournalError:
                    self.damaged.add(number)
        while self.progress.commit < self._until and (path := self.commit_path(self.progress.commit + 1)).exists():
            try:
                self._note(read_record(path, Commit))
            except DamagedJournalError:
                if self.commit_path(self.progress.commit + 2).exists():
                    raise
                return

    @timed("commit")
    def commit(
        self, segments: list[Segment], dead_letters: list[Segment], positions: dict[str, int], events: int, **notes: Any
    ) -> None:
        """Make written segments count, together with the source positions that they cover."""
        commit = Commit(self.progress.commit + 1, clock.now(), segments, dead_letters, positions, events, **notes)
        replaced = WriterReplacedError(f"Another process has taken over {self.folder}. This one stops.")
        if max(numbered(self.snapshots), default=0) >= commit.number:  # the name may be free again after pruning
            raise replaced
        try:
            durable.create(self.commit_path(commit.number), encode_record(commit))
        except FileExistsError:
            raise replaced from None
        self._note(commit)

    def note(self, **notes: Any) -> None:
        """A commit with no events."""
        self.commit([], [], {}, 0, **notes)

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

    def needs_snapshot(self, identities: int = 0) -> bool:
        """Once one with this many rows would cut a third off the replay, so compaction is a fixed share of the work."""
        if self.tail and len(numbered(self.snapshots)) == 1 and not self.commit_path(1).exists():
            return True  # the other was damaged, and nothing could stand in for this one
        tail = self.progress.arrivals - self.snapshot.progress.arrivals + _ROWS_LIKE_ONE_COMMIT * len(self.tail)
        compacted = sum(part.rows for part in self.snapshot.parts)
        return tail > max(_LEAST_TAIL_TO_COMPACT, compacted // 2, 3 * identities // 2 - compacted)

    def snapshot_folder(self, commit: int) -> Path:
        return self.snapshots / f"{commit:012d}"

    def commit_path(self, number: int) -> Path:
        return self.commits / f"{number:012d}.json"

    def _note(self, commit: Commit) -> None:
        self.tail.append(commit)
        self.progress.update(commit)

    def _open(self) -> Header:
        path = self.header_path
        for folder in (self.segments, self.snapshots, self.commits):  # a copy may have dropped the empty ones
            folder.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            if numbered(self.commits) + numbered(self.snapshots) and not path.exists():
                raise DamagedJournalError(f"{path} is missing. Restore it from a backup.")
            with suppress(FileExistsError):
                durable.create(path, encode_record(Header(FORMAT, uuid.uuid4().hex, secrets.randbits(62))))
        header = read_record(path, Header)
        if header.format > FORMAT:
            raise KinflowError(f"{self.folder} has format {header.format}, newer than this kinflow's. Upgrade kinflow.")
        return header


def numbered(folder: Path) -> list[int]:
    """Of the commits or snapshots in it, in order."""
    return sorted(int(path.stem) for path in folder.iterdir() if path.stem.isdigit())
