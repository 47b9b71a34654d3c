"""Locks that the kernel frees when their holder dies."""

import fcntl
from pathlib import Path
from typing import IO


def try_lock(path: Path, shared: bool = False) -> IO[bytes] | None:
    """The open file, which holds the lock until it is closed; None if someone else holds it."""
    file = path.open("rb" if shared else "ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_locked(path: Path) -> bool:
    try:
        probe = try_lock(path, shared=True)
    except FileNotFoundError:
        return False
    if probe:
        probe.close()
    return probe is None
