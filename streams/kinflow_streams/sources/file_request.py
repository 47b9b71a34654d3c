"""Which files to read and how, and what came of each."""

import msgspec

from kinflow_streams.mapping import SourceMapping
from kinflow_streams.schemas import Schemas
from kinflow_streams.tally import Tally


class Replay(msgspec.Struct, frozen=True):
    """Read a journal's dead letters again."""

    journal: str
    cause: str | None = None  # only those whose cause holds this text
    edits: str | None = None  # only those in this export, as they are written there
    schemas: Schemas = {}  # those that its Avro letters name: the request is stored, so it holds no login


class FileRequest(msgspec.Struct, frozen=True):
    paths: list[str]
    type: str | None = None
    as_of: int | None = None
    gender_codes: dict[str, str] = {}
    again: bool = False  # read even a finished file
    begun: int = 0  # files that this request had come to before a reload; `again` does not start those over
    mappings: list[SourceMapping] = []
    replay: Replay | None = None


class FileReport(msgspec.Struct):
    path: str
    tally: Tally = msgspec.field(default_factory=Tally)
    skipped: bool = False
    resumed: bool = False
    error: str | None = None
    notes: list[str] = []  # what was decided about the file
    first_rejected: dict[str, int] = {}  # a position, by cause

    def after(self, earlier: "FileReport") -> "FileReport":
        """As one report with that of a reading that was cut short."""
        tally = self.tally if earlier.error or not (self.skipped or self.resumed) else earlier.tally + self.tally
        return msgspec.structs.replace(self, tally=tally, skipped=earlier.skipped, resumed=earlier.resumed)

    @property
    def gave_events(self) -> bool:
        return not self.error and (self.skipped or self.resumed or self.tally.events > 0)
