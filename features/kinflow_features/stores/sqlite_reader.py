"""Reads Feast's SQLite tables."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from kinflow_features.serving.views import View
from kinflow_features.stores.entity_key import entity_ids, entity_keys
from kinflow_features.stores.listing import pages
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.reader import Selection, Stored, StoreUnavailableError
from kinflow_features.stores.sqlite_file import connect


class SqliteReader:
    reports_missing_rows = True

    def __init__(self, path: Path, naming: Naming) -> None:
        self._path, self._naming = path, naming
        self._idle: list[tuple[tuple[int, int], sqlite3.Connection]] = []

    def read(self, selections: Sequence[Selection], ids: Sequence[str], stamped: bool = False) -> list[Stored]:
        # sqlite3 binds a bytearray at once, but looks for an adapter for each bytes.
        keys, found = list(map(bytearray, entity_keys(self._naming.key(selections[0].view.entity), ids))), []
        with self._borrowed() as database:
            for view, features in selections:
                rows = database.execute(_by_key(self._table(view), features, len(keys), stamped), keys).fetchall()
                columns = list(zip(*rows, strict=True))
                found.append(Stored(columns[: len(features)], columns[-1] if stamped else ()))
        return found

    def distinct_ids(self, view: View, at_once: int) -> Iterator[list[str]]:
        query = f"SELECT DISTINCT entity_key FROM {self._table(view)} WHERE entity_key > ? ORDER BY 1 LIMIT {at_once}"

        def keys_after(last: bytes) -> list[tuple[bytes]]:
            with self._borrowed() as database:
                return database.execute(query, [last]).fetchall()

        return (entity_ids(self._naming.key(view.entity), keys) for keys in pages(keys_after, b""))

    @staticmethod
    def time_of(stamp: int) -> datetime:
        """Feast stores, and reads back, the UTC wall time as if it were local."""
        return datetime.fromtimestamp(stamp).replace(tzinfo=UTC)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _table(self, view: View) -> str:
        return f'"{self._naming.table(view)}"'

    @contextmanager
    def _borrowed(self) -> Iterator[sqlite3.Connection]:
        """A connection that no other thread is using."""
        try:
            opened_as = os.getpid(), self._path.stat().st_ino
            database = self._idle_connection(opened_as) or connect(self._path, may_create=False)
            try:
                yield database
            finally:
                self._idle.append((opened_as, database))
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._unusable(error) from error

    def _idle_connection(self, wanted: tuple[int, int]) -> sqlite3.Connection | None:
        """Not one to a file that has since been deleted, nor one from before a fork."""
        try:
            while (idle := self._idle.pop())[0] != wanted:
                idle[1].close()
        except IndexError:
            return None
        return idle[1]

    def _unusable(self, error: Exception) -> StoreUnavailableError:
        remedy = "If it is damaged or gone, delete it: `kinflow run --until-idle` rebuilds it."
        if self._naming.is_guest:  # it holds other views too
            remedy = "Mend it if need be: `kinflow run --until-idle` then restores kinflow's rows."
        return StoreUnavailableError(f"{self._path} cannot be used: {error}. {remedy}")


@lru_cache(256)
def _by_key(table: str, features: tuple[str, ...], keys: int, stamped: bool) -> str:
    """A row for each key, in their order. Fetching a row for each value instead costs half as much again."""
    columns = [f"f{n}.value" for n in range(len(features))] + ["f0.event_ts"] * stamped
    joins = (
        f"LEFT JOIN {table} f{n} ON f{n}.entity_key = column1 AND f{n}.feature_name = '{feature}'"
        for n, feature in enumerate(features)
    )
    return f"SELECT {', '.join(columns)} FROM (VALUES {','.join(['(?)'] * keys)}) {' '.join(joins)}"
