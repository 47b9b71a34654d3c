"""Opens the online store of a user's repository, importing only what that store needs."""

from pathlib import Path

from kinflow_features.serving.host import POSTGRES, REDIS, SQLITE, Host
from kinflow_features.serving.views import Views
from kinflow_features.stores.online_store import OnlineStore


def edition_of(host: Host, repository: Path, views: Views) -> tuple[object, ...]:
    from kinflow_features.serving.host_registry import applied_at
    from kinflow_features.stores.listed_store import ListedStore

    applied, store = applied_at(host, views), open_host_store(host, repository, views, is_writer=True)
    return host.naming, applied, store.edition() if isinstance(store, ListedStore) else None


def open_host_store(host: Host, repository: Path, views: Views, is_writer: bool) -> OnlineStore:
    """`repository` is the home's own."""
    kind = host.online["type"]
    if kind == SQLITE:
        from kinflow_features.stores.sqlite_store import SqliteStore

        return SqliteStore(host.sqlite_path, host.naming, is_writer, views)
    if kind == REDIS:
        from kinflow_features.stores.redis_host import address_of
        from kinflow_features.stores.redis_store import RedisStore

        return RedisStore(address_of(host.online), host.naming)
    if kind == POSTGRES:
        host.config()  # it names a missing package
        from kinflow_features.stores.postgres_store import PostgresStore

        return PostgresStore(host, views, is_writer)
    from kinflow_features.stores.listed_store import ListedStore

    return ListedStore(host, views, is_writer, repository)
