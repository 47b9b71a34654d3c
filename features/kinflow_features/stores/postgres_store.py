"""PostgreSQL. Values go through Feast's interface; listing and deleting, which that lacks, are SQL."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import psycopg
from feast.infra.online_stores.online_store import OnlineStore as FeastStore
from psycopg import sql

from kinflow_features.serving.definitions import MARKERS
from kinflow_features.serving.host import Host
from kinflow_features.serving.views import View, Views
from kinflow_features.stores.api_store import ApiStore
from kinflow_features.stores.entity_key import entity_ids, entity_keys
from kinflow_features.stores.listing import pages
from kinflow_streams.errors import KinflowError

_LONGEST_NAME = 63


class PostgresStore(ApiStore):
    def __init__(self, host: Host, views: Views, is_writer: bool) -> None:
        super().__init__(host, views, is_writer)
        self._connection: psycopg.Connection | None = None
        if len(longest := max(map(self._naming.table, views.values()), key=len)) > _LONGEST_NAME:
            raise KinflowError(f"PostgreSQL would cut the name {longest} short. Choose a shorter prefix or view name.")
        if is_writer:  # Feast sends times without a zone, which a session in local time would shift
            os.environ["PGTZ"] = "UTC"

    def distinct_ids(self, view: View, at_once: int) -> Iterator[list[str]]:
        query = "SELECT DISTINCT entity_key FROM {} WHERE entity_key > %s ORDER BY 1 LIMIT %s"
        for keys in pages(lambda last: self._run(query, view, [last, at_once]), b""):
            yield entity_ids(self._naming.key(view.entity), keys)

    def scrub(self) -> None:
        """The planner's statistics hold sample keys too. VACUUM FULL would lock the user's services out."""
        for view in self._views.values():
            self._run("VACUUM (ANALYZE, INDEX_CLEANUP ON) {}", view)

    def close(self) -> None:
        super().close()
        if self._connection:
            self._connection.close()

    def _remove(self, view: View, ids: list[str], stamp: int) -> None:
        self._run("DELETE FROM {} WHERE entity_key = ANY(%s)", view, [entity_keys(self._naming.key(view.entity), ids)])

    def _connect(self, store: FeastStore) -> None:
        given = self._config.online_store
        self._connection = connection = psycopg.connect(
            **given.model_dump(include={"host", "port", "user", "password", "sslmode", "keepalives_idle"}),
            dbname=given.database,
            sslkey=given.sslkey_path,
            sslcert=given.sslcert_path,
            sslrootcert=given.sslrootcert_path,
            options=f"-c search_path={(given.db_schema or given.user).strip()},public",
            connect_timeout=10,
            autocommit=True,
        )
        tables = [f'"{self._naming.table(view)}"' for view in (*self._views.values(), MARKERS)]
        missing = connection.execute("SELECT FROM unnest(%s::text[]) name WHERE to_regclass(name) IS NULL", [tables])
        if self._is_writer and missing.rowcount:
            # First the markers, which no longer tell the truth.
            self._run("DROP TABLE IF EXISTS {}", MARKERS)
            self._create_tables(store)

    def _run(self, statement: str, view: View, values: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        with self._store():
            assert self._connection
            cursor = self._connection.execute(
                sql.SQL(statement).format(sql.Identifier(self._naming.table(view))), values
            )
            return cursor.fetchall() if cursor.description else []
