"""Keeps an ordinary Feast repository that describes kinflow's views. Feast is imported only when that changes."""

import hashlib
import logging
import shutil
from pathlib import Path
from typing import Any

import yaml

from kinflow_features.history.parts import History
from kinflow_features.serving.online_store import OnlineStore
from kinflow_features.serving.redis_store import RedisStore
from kinflow_features.serving.redis_url import NO_REDIS, RedisAddress
from kinflow_features.serving.sqlite_store import SqliteStore
from kinflow_features.serving.views import VIEWS
from kinflow_streams import durable
from kinflow_streams.errors import KinflowError

log = logging.getLogger(__name__)

_SQLITE = {"type": "sqlite", "path": "data/online.db"}
_DEFINITIONS = '''"""Written by kinflow, so that `feast apply` keeps its views. Put your own in other files."""

from pathlib import Path

from kinflow_features.serving.definitions import definitions

globals().update(definitions(Path(__file__).parent))
'''


class Repository:
    def __init__(self, folder: Path, project: str, redis_url: str | None) -> None:
        """With no URL it keeps the store that it has, so that a forgotten variable cannot strand rows in Redis."""
        self.folder, self._project = folder, project
        self.history = History(folder / "data" / "history")
        self._before = _stored_config(folder).get("online_store", _SQLITE)
        self._online = self._before if redis_url is None else _SQLITE
        if redis_url and redis_url != NO_REDIS:
            address = RedisAddress.from_url(redis_url)
            address.export_secrets()
            self._online = address.for_feast()
        # It holds the secrets, for writers in other processes, whose environment lacks them.
        self._redis = _redis_of(self._online)

    @property
    def is_server(self) -> bool:
        """Whether its store takes several writers, on any machine."""
        return self._online != _SQLITE

    def open_store(self) -> OnlineStore:
        """For writing."""
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        return _open(self.folder, self._project, self._redis, is_writer=True)

    def prepare(self) -> None:
        """Bring the repository up to date. Only the holder of the home's lock may."""
        config: dict[str, Any] = {
            "project": self._project,
            "provider": "local",
            "registry": "data/registry.db",
            "online_store": self._online,
            "offline_store": {"type": "duckdb"},
            "entity_key_serialization_version": 3,
        }
        data = self.folder / "data"
        wanted = hashlib.sha256(repr((yaml.safe_dump(config), VIEWS, self.folder)).encode()).hexdigest().encode()
        applied, registry, settings = data / "applied", data / "registry.db", self.folder / "feature_store.yaml"
        if applied.exists() and applied.read_bytes() == wanted and registry.exists() and settings.exists():
            return
        data.mkdir(parents=True, exist_ok=True)
        applied.unlink(missing_ok=True)
        self.history.create()
        self._apply(config, registry)
        durable.overwrite(self.folder / "kinflow_views.py", _DEFINITIONS.encode())
        durable.overwrite(settings, yaml.safe_dump(config, sort_keys=False).encode())
        if self._online != _SQLITE:  # no later erasure would reach these rows
            for file in self.folder.glob(f"{_SQLITE['path']}*"):
                file.unlink()
        if self._before not in (_SQLITE, self._online):
            log.warning("The online store has changed. The rows in the old Redis stay there: remove them yourself.")
        durable.overwrite(applied, wanted)

    def _apply(self, config: dict[str, Any], registry: Path) -> None:
        """Feast truncates a registry in place, so it gets a copy."""
        from feast import FeatureStore, RepoConfig

        from kinflow_features.serving.definitions import definitions

        draft = registry.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        if registry.exists():
            shutil.copy(registry, draft)
        # Our writers make their own tables, so Feast is given a store that it can change without effect.
        scratch = {
            "registry": str(draft),
            "online_store": {"type": "sqlite", "path": str(draft.with_suffix(".scratch"))},
        }
        FeatureStore(config=RepoConfig(**config | scratch, repo_path=self.folder)).apply(
            list(definitions(self.folder).values())
        )
        draft.with_suffix(".scratch").unlink(missing_ok=True)
        durable.overwrite(registry, draft.read_bytes())
        draft.unlink()


def store_of(folder: Path) -> OnlineStore:
    """For reading: the store that a repository's own settings name, as any Feast client would find it."""
    if not (config := _stored_config(folder)):
        raise KinflowError(f"{folder.parent} holds no features yet. Run `kinflow ingest` or `kinflow run` first.")
    return _open(folder, config["project"], _redis_of(config["online_store"]), is_writer=False)


def _stored_config(folder: Path) -> dict[str, Any]:
    settings = folder / "feature_store.yaml"
    return dict(yaml.safe_load(settings.read_text())) if settings.exists() else {}


def _redis_of(online: dict[str, str]) -> RedisAddress | None:
    return RedisAddress.from_feast(online) if online["type"] == "redis" else None


def _open(folder: Path, project: str, redis: RedisAddress | None, is_writer: bool) -> OnlineStore:
    return RedisStore(redis, project) if redis else SqliteStore(folder / _SQLITE["path"], project, is_writer)
