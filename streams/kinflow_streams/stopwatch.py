"""Where this process spends its time, by stage. A stage runs in one thread at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

seconds: dict[str, float] = {}  # of the runs that have ended
began_at: dict[str, float] = {}  # of the runs under way, on the monotonic clock
ended_at: dict[str, float] = {}


@contextmanager
def timed(stage: str) -> Iterator[None]:
    """For a block, or as a decorator."""
    began = began_at[stage] = time.monotonic()
    try:
        yield
    finally:
        ended = ended_at[stage] = time.monotonic()
        seconds[stage] = seconds.get(stage, 0) + ended - began
        began_at.pop(stage, None)
