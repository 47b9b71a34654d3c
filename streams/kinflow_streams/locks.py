"""Locks that the kernel frees when their holder dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def locked(path: Path, shared: bool = False) -> Iterator[None]:
    """Wait for the lock, and hold it within the block."""
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    """By someone who holds it alone."""
    try:
        return _is_refused(path, shared=True)
    except FileNotFoundError:
        return False


def is_in_use(path: Path) -> bool:
    """By anyone."""
    return _is_refused(path, shared=False)


def _is_refused(path: Path, shared: bool) -> bool:
    if probe := try_lock(path, shared):
        probe.close()
    return probe is None
