"""`HOME/pulse.json`, which `kinflow run` overwrites about once a second. It holds nothing about any user."""

from pathlib import Path
from typing import Literal

import msgspec

from kinflow.home import Home
from kinflow_streams import clock

# It is `waiting` for the home's lock, for room on the disk, or for a store that was away when it loaded.
Phase = Literal["waiting", "loading", "running", "stopped"]

_SPARE_BYTES = 2048


class ShardSize(msgspec.Struct, frozen=True):
    users: int = 0
    follows: int = 0  # those made by its users
    tags: int = 0
    dirty_rows: int = 0  # waiting to be published, in the view that has most
    bytes: int = 0  # its process's resident memory


class ScoreSample(msgspec.Struct, frozen=True):
    """How one served score is spread over the tenths from 0 to 1."""

    at: int
    counts: list[int]
    usual: list[float]  # the counts of the samples so far, fading with age
    drift: float  # the population stability index of this sample against the earlier ones


class Pulse(msgspec.Struct, frozen=True):
    at: int  # epoch microseconds
    phase: Phase = "running"
    stalled_seconds: float = 0  # since the pipeline last got something done
    patience_seconds: float = 0  # a longer stall is a hang
    events: int = 0  # accepted in the home's whole life
    events_per_second: float = 0
    rejected: dict[str, int] = {}  # by cause, since this run began
    dead_letters: int = 0  # waiting
    lag: dict[str, int] = {}  # unread records, by "topic/partition"
    freshness_seconds: float = 0  # the age of the oldest commit that is not in the store yet
    stage_seconds: dict[str, float] = {}  # since this run began
    shards: list[ShardSize] = []
    scores: dict[str, ScoreSample] = {}  # by "view:feature"
    outage_seconds: dict[str, float] = {}  # of the store, the disk and each source's server; 0 for one that works
    reloads: int = 0  # from the journal, since this run began
    unpurged_since: int | None = None
    erase_within_seconds: float = 0

    @property
    def age_seconds(self) -> float:
        return max(0, clock.now() - self.at) / clock.SECOND

    @property
    def is_hung(self) -> bool:
        return self.age_seconds + self.stalled_seconds > self.patience_seconds


def read_pulse(home: Home) -> Pulse | None:
    """The last one, however old. None if no pipeline has run here."""
    try:
        return msgspec.json.decode(_path(home).read_bytes(), type=Pulse)
    except (FileNotFoundError, msgspec.DecodeError):  # it is not synced, so a power cut can tear it
        return None


def write_pulse(home: Home, pulse: Pulse) -> None:
    """A full disk must not look like a hang. The file keeps spare room, and is then overwritten where it lies."""
    path, draft, content = _path(home), home.folder / ".pulse.tmp", msgspec.json.encode(pulse)
    try:
        draft.write_bytes(content + b" " * _SPARE_BYTES)
        draft.replace(path)
    except OSError:
        with path.open("r+b") as file:
            file.write(content.ljust(path.stat().st_size))


def _path(home: Home) -> Path:
    return home.folder / "pulse.json"
