"""What became of some records."""

from collections import Counter

import msgspec


class Tally(msgspec.Struct):
    types: dict[str, int] = {}  # accepted records
    causes: dict[str, int] = {}  # rejected records
    inferred: int = 0  # accepted records whose fields decided their type
    undated: int = 0
    earliest: int | None = None  # of the accepted records' times
    latest: int | None = None
    skipped: int = 0  # messages that are rightly no event

    @property
    def events(self) -> int:
        return sum(self.types.values())

    @property
    def rejected(self) -> int:
        return sum(self.causes.values())

    def __add__(self, other: "Tally") -> "Tally":
        times = [time for time in (self.earliest, self.latest, other.earliest, other.latest) if time is not None]
        return Tally(
            dict(Counter(self.types) + Counter(other.types)),
            dict(Counter(self.causes) + Counter(other.causes)),
            self.inferred + other.inferred,
            self.undated + other.undated,
            min(times, default=None),
            max(times, default=None),
            self.skipped + other.skipped,
        )
