"""The journal's JSON files. These structures are the stored format."""

import zlib
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from kinflow_streams.errors import DamagedJournalError

FORMAT = 2  # format 1 has no checksums, and does not note erasures in its commits
FINISHED = 2**63 - 1  # the position of a file that was read to its end

_CHECKSUM_KEY = b',"checksum":'
_Record = TypeVar("_Record")


class Header(msgspec.Struct, frozen=True):
    format: int
    id: str
    seed: int  # of the keys


class Segment(msgspec.Struct, frozen=True):
    file: str
    rows: int
    crc32: int | None = None


class Commit(msgspec.Struct, frozen=True, omit_defaults=True):
    number: int
    at: int
    segments: list[Segment]
    dead_letters: list[Segment]
    positions: dict[str, int]  # those that moved: a partition's next offset, or a file's last row
    events: int
    erases: bool = False
    purge: Literal["begins", "ends"] | None = None  # of the users who were erased before it began


class Progress(msgspec.Struct):
    """All commits up to one, summed up."""

    commit: int = 0
    at: int = 0
    arrivals: int = 0  # event rows; each is numbered by its place in this count, from 1
    events: int = 0
    rejected: int = 0
    positions: dict[str, int] = {}
    erased_at: int | None = None  # the first erasure since a purge began
    purging_since: int | None = None  # the first erasure that an unfinished purge covers

    @property
    def unpurged_since(self) -> int | None:
        """When the oldest erasure was committed whose user may still be in stored files."""
        return self.purging_since or self.erased_at

    def update(self, commit: Commit) -> None:
        self.commit, self.at = commit.number, commit.at
        self.arrivals += sum(segment.rows for segment in commit.segments)
        self.events += commit.events
        self.rejected += sum(segment.rows for segment in commit.dead_letters)
        self.positions |= commit.positions
        if commit.erases:
            self.erased_at = self.erased_at or commit.at
        if commit.purge == "begins":
            self.purging_since, self.erased_at = self.unpurged_since, None
        elif commit.purge == "ends":
            self.purging_since = None


class Manifest(msgspec.Struct, frozen=True):
    """A snapshot's table of contents."""

    format: int = FORMAT
    progress: Progress = msgspec.field(default_factory=Progress)
    parts: list[Segment] = []
    dead_letters: list[Segment] = []


def encode_record(record: Header | Commit | Manifest) -> bytes:
    """Its last key holds the CRC-32 of all the bytes before."""
    body = msgspec.json.encode(record).removesuffix(b"}")
    return body + _CHECKSUM_KEY + b"%d}" % zlib.crc32(body)


def read_record(path: Path, type: type[_Record]) -> _Record:
    try:
        stored = path.read_bytes()
        body, has_checksum, checksum = stored.rpartition(_CHECKSUM_KEY)
        if has_checksum and checksum.strip() != b"%d}" % zlib.crc32(body):
            raise ValueError("its checksum is wrong")
        return msgspec.json.decode(stored, type=type)
    except (ValueError, msgspec.DecodeError, FileNotFoundError) as error:
        raise DamagedJournalError(f"{path} is damaged ({error}). Restore it from a backup.") from error
