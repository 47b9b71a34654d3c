"""Opens the store that a Feast repository names, importing only what that store needs."""

from collections.abc import Callable
from pathlib import Path

from kinflow_features.serving.home_views import views_of
from kinflow_features.serving.host import REDIS, SQLITE, Host
from kinflow_features.serving.stored_settings import link_in, stored_config
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.reader import Reader, StoreUnavailableError

_REDIS_TIMEOUT_SECONDS = 5


def reader_of(repository: Path, redis_setting: Callable[[], str | None]) -> Reader:
    """`redis_setting` is asked only for a password, which the repository does not hold."""
    if not (config := stored_config(repository)):
        raise StoreUnavailableError(
            f"{repository.parent} holds no features yet. Run `kinflow ingest` or `kinflow run` first."
        )
    if link := link_in(config):
        return _host_reader(Host.of(link), repository)
    naming, online = Naming(config["project"]), config["online_store"]
    if online["type"] == REDIS:
        from kinflow_features.stores.redis_reader import RedisReader
        from kinflow_features.stores.redis_url import NO_REDIS, RedisAddress

        if "${" in online["connection_string"] and (url := redis_setting()) and url != NO_REDIS:
            RedisAddress.from_url(url).export_secrets()
        return RedisReader(RedisAddress.from_feast(online), naming, _REDIS_TIMEOUT_SECONDS)
    from kinflow_features.stores.sqlite_reader import SqliteReader

    return SqliteReader(repository / online["path"], naming)


def _host_reader(host: Host, repository: Path) -> Reader:
    if host.online["type"] == REDIS:
        from kinflow_features.stores.redis_host import address_of
        from kinflow_features.stores.redis_reader import RedisReader

        return RedisReader(address_of(host.online), host.naming, _REDIS_TIMEOUT_SECONDS)
    if host.online["type"] == SQLITE:
        from kinflow_features.stores.sqlite_reader import SqliteReader

        return SqliteReader(host.sqlite_path, host.naming)
    from kinflow_features.serving.host_stores import open_host_store

    return open_host_store(host, repository, views_of(repository), is_writer=False)
