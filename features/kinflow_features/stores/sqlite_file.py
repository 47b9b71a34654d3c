"""Opens an SQLite file."""

import sqlite3
from pathlib import Path


def connect(path: Path, may_create: bool) -> sqlite3.Connection:
    """For any thread, one at a time."""
    address = f"{path.absolute().as_uri()}?mode={'rwc' if may_create else 'rw'}"
    database = sqlite3.connect(address, timeout=30, check_same_thread=False, uri=True)
    if not may_create:
        database.execute(f"PRAGMA mmap_size = {2**31}")
    return database
