"""How long work will take, for progress bars."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from kinflow.home import Home
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal

# First guesses for two cores: seconds to start, and seconds for each million events.
_USUAL = {
    "demographics": (30, 12),
    "hashtags": (30, 20),
    "paradox": (8, 3),
    "text": (8, 2),
    "verify": (3, 3),
    "load": (6, 1),
    "republish": (1, 2),
    "erase": (2, 0.5),
    "purge": (4, 3),
    "backup": (1, 0.1),
    "export": (1, 1),
    "evaluate-demographics": (120, 150),
    "evaluate-hashtags": (20, 400),
}


def usual_seconds(names: Sequence[str], events: int) -> float:
    return sum(_USUAL[name][0] + _USUAL[name][1] * events / 1e6 for name in names)


@contextmanager
def expecting(home: Home, names: Sequence[str], scale: float = 1) -> Iterator[float]:
    """Gives the usual seconds, corrected by how far off they were last time in this home."""
    usual = scale * usual_seconds(names, _events_in(home))
    path, factor, started = home.jobs / f"{'-'.join(names)}.pace", 1.0, time.monotonic()
    with suppress(OSError, ValueError):
        factor = float(path.read_text())
    yield usual * factor
    with suppress(OSError):
        path.write_text(str((time.monotonic() - started) / usual))


def _events_in(home: Home) -> int:
    """An export needs only the store, and must neither create a journal nor fail with one."""
    with suppress(OSError, KinflowError):
        if home.journal.exists():
            return Journal(home.journal).progress.events
    return 0
