"""Any other online store. The home lists the ids that it holds, and a removed row stays as a row of nulls."""

import random
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import compress
from pathlib import Path

import pyarrow as pa
from feast.infra.online_stores.online_store import OnlineStore as FeastStore

from kinflow_features.serving.host import Host
from kinflow_features.serving.views import TEXT, View, Views
from kinflow_features.stores.api_store import ApiStore
from kinflow_features.stores.listing import pages
from kinflow_features.stores.reader import Selection, StoreUnavailableError
from kinflow_features.stores.sqlite_file import connect


class ListedStore(ApiStore):
    """An id is listed before its row is written, and until its row has been emptied."""

    def __init__(self, host: Host, views: Views, is_writer: bool, repository: Path) -> None:
        super().__init__(host, views, is_writer)
        self._path = repository / "data" / "ids.db"

    def edition(self) -> int:
        """Differs when the list has been lost, so that all rows are written, and listed, again."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._list() as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])

    def distinct_ids(self, view: View, at_once: int) -> Iterator[list[str]]:
        query = "SELECT id FROM ids WHERE view = ? AND id > ? ORDER BY id LIMIT ?"

        def ids_after(last: str) -> list[tuple[str]]:
            with self._list() as database:
                return database.execute(query, [view.name, last, at_once]).fetchall()

        return pages(ids_after, "")

    def scrub(self) -> None:
        with self._list() as database:
            database.execute("VACUUM")

    def _connect(self, store: FeastStore) -> None:
        if self._is_writer:
            self._create_tables(store)

    def _add(self, view: View, rows: pa.RecordBatch, stamp: int) -> None:
        self._change("INSERT OR IGNORE INTO ids VALUES (?, ?)", view, rows[0].to_pylist())
        super()._add(view, rows, stamp)

    def _remove(self, view: View, ids: list[str], stamp: int) -> None:
        """Nulls for a row that was never there would put an erased user's id into the store."""
        (stored,) = self.read([Selection(view, (view.features[0].name,))], ids, stamped=True)
        if held := list(compress(ids, stored.stamps)):
            self._put(view, view.null_rows(pa.array(held, TEXT)), stamp)
        self._change("DELETE FROM ids WHERE view = ? AND id = ?", view, ids)

    def _change(self, statement: str, view: View, ids: Sequence[str]) -> None:
        with self._list() as database:
            database.executemany(statement, ((view.name, id) for id in ids))

    @contextmanager
    def _list(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self._path, may_create=self._is_writer)) as database, database:
                if self._is_writer and not database.execute("PRAGMA user_version").fetchone()[0]:
                    database.execute("CREATE TABLE IF NOT EXISTS ids (view, id, PRIMARY KEY (view, id)) WITHOUT ROWID")
                    database.execute(f"PRAGMA user_version = {random.SystemRandom().randrange(1, 2**31)}")
                yield database
        except sqlite3.DatabaseError as error:
            raise StoreUnavailableError(
                f"{self._path} cannot be used: {error}. Delete it: `kinflow run --until-idle` rebuilds it."
            ) from error
