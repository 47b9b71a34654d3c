"""Searches a folder's files, both as they are stored and decoded."""

import sqlite3
from contextlib import closing

import pyarrow.parquet as pq


def files_holding(folder, *texts):
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return [path for path in files if any(text.encode() in _content(path) for text in texts)]


def _content(path):
    stored = path.read_bytes()
    if stored.startswith(b"PAR1"):
        return stored + str(pq.ParquetFile(path).read().to_pylist()).encode()
    if stored.startswith(b"SQLite format 3"):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            return stored + str([database.execute(f"SELECT * FROM {name}").fetchall() for name in tables]).encode()
    return stored
