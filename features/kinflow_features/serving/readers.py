"""Opens the store that a Feast repository names, importing only what that store needs."""

from collections.abc import Callable
from pathlib import Path

import yaml

from kinflow_features.serving.reader import Reader, StoreUnavailableError

_REDIS_TIMEOUT_SECONDS = 5


def settings_file(repository: Path) -> Path:
    return repository / "feature_store.yaml"


def reader_of(repository: Path, redis_setting: Callable[[], str | None]) -> Reader:
    """`redis_setting` is asked only for a password, which the repository does not hold."""
    if not settings_file(repository).exists():
        raise StoreUnavailableError(
            f"{repository.parent} holds no features yet. Run `kinflow ingest` or `kinflow run` first."
        )
    config = yaml.safe_load(settings_file(repository).read_text())
    project, online = config["project"], config["online_store"]
    if online["type"] == "redis":
        from kinflow_features.serving.redis_reader import RedisReader
        from kinflow_features.serving.redis_url import NO_REDIS, RedisAddress

        if "${" in online["connection_string"] and (url := redis_setting()) and url != NO_REDIS:
            RedisAddress.from_url(url).export_secrets()
        return RedisReader(RedisAddress.from_feast(online), project, _REDIS_TIMEOUT_SECONDS)
    from kinflow_features.serving.sqlite_reader import SqliteReader

    return SqliteReader(repository / online["path"], project)
