"""Which files to read and how, and what came of each."""

import msgspec

from kinflow_streams.tally import Tally


class FileRequest(msgspec.Struct, frozen=True):
    paths: list[str]
    type: str | None = None
    as_of: int | None = None
    gender_codes: dict[str, str] = {}
    again: bool = False  # read even a finished file


class FileReport(msgspec.Struct):
    path: str
    tally: Tally = msgspec.field(default_factory=Tally)
    skipped: bool = False
    resumed: bool = False
    error: str | None = None

    def after(self, earlier: "FileReport") -> "FileReport":
        """As one report with that of a reading that was cut short."""
        tally = self.tally if earlier.error or not (self.skipped or self.resumed) else earlier.tally + self.tally
        return msgspec.structs.replace(self, tally=tally, skipped=earlier.skipped, resumed=earlier.resumed)

    @property
    def gave_events(self) -> bool:
        return not self.error and (self.skipped or self.resumed or self.tally.events > 0)
