"""How long work will take, for progress bars."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from kinflow.home import Home
from kinflow_streams.journal.journal import Journal

# On two cores: seconds to start, and seconds for each million events.
_USUAL = {"demographics": (30, 12), "hashtags": (30, 20), "paradox": (8, 3), "text": (8, 2), "verify": (3, 3)}


@contextmanager
def expecting(home: Home, names: Sequence[str]) -> Iterator[float]:
    """Gives the usual seconds, corrected by how far off they were last time in this home."""
    millions = Journal(home.journal).progress.events / 1e6
    usual = sum(_USUAL[name][0] + _USUAL[name][1] * millions for name in names)
    path, factor, started = home.jobs / f"{'-'.join(names)}.pace", 1.0, time.monotonic()
    with suppress(OSError, ValueError):
        factor = float(path.read_text())
    yield usual * factor
    with suppress(OSError):
        path.write_text(str((time.monotonic() - started) / usual))
