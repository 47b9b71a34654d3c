"""Time is an integer of microseconds since the Unix epoch."""

import time

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
YEAR = 8766 * HOUR

UNDATED = -(2**62)  # loses to every real time


def now() -> int:
    return time.time_ns() // 1000
