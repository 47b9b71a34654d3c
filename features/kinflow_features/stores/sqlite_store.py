"""Writes Feast's SQLite tables in bulk."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from kinflow_features.serving.views import VIEWS, Update, View, Views
from kinflow_features.stores import encoding
from kinflow_features.stores.listing import ids_in_views
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_features.stores.sqlite_file import connect
from kinflow_features.stores.sqlite_reader import SqliteReader
from kinflow_streams.clock import SECOND

# Feast's columns. It would add a row id and an index; without them a write changes one tree instead of three.
_TABLE = """CREATE TABLE IF NOT EXISTS {} (entity_key BLOB, feature_name TEXT, value BLOB, value_text TEXT,
    vector_value BLOB, event_ts timestamp, created_ts timestamp,
    PRIMARY KEY (entity_key, feature_name)) WITHOUT ROWID"""


class SqliteStore(SqliteReader):
    def __init__(self, path: Path, naming: Naming, is_writer: bool, views: Views = VIEWS) -> None:
        super().__init__(path, naming)
        self._is_writer, self._views = is_writer, views
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._file: int | None = None

    def write(self, updates: Sequence[Update], now: int, marker: bytes, slot: str = "") -> bytes | None:
        # Feast stores, and reads back, the UTC wall time as if it were local.
        stamp = int(datetime.fromtimestamp(now / SECOND, UTC).replace(tzinfo=None).timestamp())
        with self._transaction():
            for update in updates:
                view = update.shape
                key = self._naming.key(view.entity)
                removed = encoding.entity_keys(key, update.removed).to_pylist()
                self._database.executemany(f"DELETE FROM {self._table(view)} WHERE entity_key = ?", zip(removed))
                ids, *features = update.rows.columns
                columns = [encoding.entity_keys(key, ids), *map(encoding.values, features)]
                rows = zip(*(column.to_numpy(zero_copy_only=False) for column in columns), strict=True)
                self._database.executemany(self._upsert(view, stamp), sorted(rows))
            before = self._marker(slot)
            self._database.execute("REPLACE INTO kinflow_marker VALUES (?, ?)", [self._marker_name(slot), marker])
        return before

    def ids(self, entity: str) -> Iterator[list[str]]:
        return ids_in_views(self, self._views, entity, 200_000)

    def read_marker(self, slot: str = "") -> bytes | None:
        with self._transaction():
            return self._marker(slot)

    def scrub(self) -> None:
        """`secure_delete` misses the log, and the stale copies that rows leave when they move between pages."""
        with self._transaction():
            self._database.execute("VACUUM")
            is_busy, *_ = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise StoreUnavailableError(f"A reader keeps a transaction open on {self._path}. End it.")

    def close(self) -> None:
        super().close()
        self._database.close()

    def _upsert(self, view: View, stamp: int) -> str:
        """One statement writes all the features of an entity."""
        rows = ", ".join(f"(?1, '{feature.name}', ?{n}, {stamp})" for n, feature in enumerate(view.features, start=2))
        return f"REPLACE INTO {self._table(view)} (entity_key, feature_name, value, event_ts) VALUES {rows}"

    def _marker_name(self, slot: str) -> str:
        return f"{self._naming.owner}:{slot}" if slot else self._naming.owner

    def _marker(self, slot: str) -> bytes | None:
        query = "SELECT marker FROM kinflow_marker WHERE project = ?"
        row = self._database.execute(query, [self._marker_name(slot)]).fetchone()
        return bytes(row[0]) if row else None

    def _open(self) -> None:
        self._database.close()
        self._database = connect(self._path, may_create=self._is_writer)
        if self._is_writer:
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON", "cache_size = -131072"):
                self._database.execute(f"PRAGMA {pragma}")
            self._database.execute("CREATE TABLE IF NOT EXISTS kinflow_marker (project TEXT PRIMARY KEY, marker BLOB)")
            for view in self._views.values():
                self._create(view)
        self._file = self._path.stat().st_ino

    def _create(self, view: View) -> None:
        """A table that `feast apply` has made is replaced while it is empty. Rows that were there are missed."""
        name, table, run = self._naming.table(view), self._table(view), self._database.execute
        found = run("SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", [name]).fetchone()
        if not found or not ("WITHOUT ROWID" in found[0] or run(f"SELECT 1 FROM {table} LIMIT 1").fetchall()):
            with self._database:
                run("DELETE FROM kinflow_marker WHERE project = ? AND ?", [self._naming.owner, self._naming.is_guest])
                run(f"DROP TABLE IF EXISTS {table}")
                run(_TABLE.format(table))
        run(f'DROP INDEX IF EXISTS "{name}_ek"')

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            if not self._path.exists() or self._path.stat().st_ino != self._file:  # first use, or it was deleted
                self._open()
            with self._database:
                yield
        except sqlite3.DatabaseError as error:
            self._file = None  # a table may have been dropped
            raise self._unusable(error) from error
