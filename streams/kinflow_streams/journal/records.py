"""The journal's JSON files. These structures are the stored format."""

import msgspec

FORMAT = 1
FINISHED = 2**63 - 1  # the position of a file that was read to its end


class Header(msgspec.Struct, frozen=True):
    format: int
    id: str
    seed: int  # of the keys


class Segment(msgspec.Struct, frozen=True):
    file: str
    rows: int


class Commit(msgspec.Struct, frozen=True):
    number: int
    at: int
    segments: list[Segment]
    dead_letters: list[Segment]
    positions: dict[str, int]  # those that moved: a partition's next offset, or a file's last row
    events: int


class Progress(msgspec.Struct):
    """All commits up to one, summed up."""

    commit: int = 0
    at: int = 0
    arrivals: int = 0  # event rows; each is numbered by its place in this count, from 1
    events: int = 0
    rejected: int = 0
    positions: dict[str, int] = {}

    def update(self, commit: Commit) -> None:
        self.commit, self.at = commit.number, commit.at
        self.arrivals += sum(segment.rows for segment in commit.segments)
        self.events += commit.events
        self.rejected += sum(segment.rows for segment in commit.dead_letters)
        self.positions |= commit.positions


class Manifest(msgspec.Struct, frozen=True):
    """A snapshot's table of contents."""

    format: int = FORMAT
    progress: Progress = msgspec.field(default_factory=Progress)
    parts: list[Segment] = []
    dead_letters: list[Segment] = []
