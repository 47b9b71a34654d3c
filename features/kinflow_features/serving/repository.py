"""Keeps an ordinary Feast repository that describes kinflow's views. Feast is imported only when that changes."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from kinflow_features.serving.online_store import OnlineStore
from kinflow_features.serving.redis_store import RedisStore
from kinflow_features.serving.redis_url import connection_string, url_of
from kinflow_features.serving.sqlite_store import SqliteStore
from kinflow_features.serving.views import VIEWS
from kinflow_streams import durable
from kinflow_streams.errors import KinflowError

_DEFINITIONS = '''"""Written by kinflow, so that `feast apply` keeps its views. Put your own in other files."""

from pathlib import Path

from kinflow_features.serving.definitions import definitions

globals().update(definitions(Path(__file__).parent))
'''


class Repository:
    def __init__(self, folder: Path, project: str, redis_url: str | None) -> None:
        self.folder, self._project, self._redis_url = folder, project, redis_url
        self._online = {"type": "sqlite", "path": "data/online.db"}
        if redis_url:
            self._online = {"type": "redis", "connection_string": connection_string(redis_url)}

    def open_store(self) -> OnlineStore:
        """For writing."""
        if self._redis_url:
            return RedisStore(self._redis_url, self._project)
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        store = SqliteStore(self.folder / self._online["path"], self._project)
        store.create()
        return store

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
        wanted = hashlib.sha256(repr((config, VIEWS, self.folder)).encode()).hexdigest().encode()
        applied, registry, settings = data / "applied", data / "registry.db", self.folder / "feature_store.yaml"
        if applied.exists() and applied.read_bytes() == wanted and registry.exists() and settings.exists():
            return
        data.mkdir(parents=True, exist_ok=True)
        applied.unlink(missing_ok=True)
        for view in VIEWS.values():
            history = data / "history" / view.name
            history.mkdir(parents=True, exist_ok=True)
            pq.write_table(
                view.schema.append(pa.field("published_at", pa.timestamp("us", "UTC"))).empty_table(),
                history / "empty.parquet",
            )
        self._apply(config, registry)
        durable.overwrite(self.folder / "kinflow_views.py", _DEFINITIONS.encode())
        durable.overwrite(settings, yaml.safe_dump(config, sort_keys=False).encode())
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
    settings = folder / "feature_store.yaml"
    if not settings.exists():
        raise KinflowError(f"{folder.parent} holds no features yet. Run `kinflow ingest` or `kinflow run` first.")
    config = yaml.safe_load(settings.read_text())
    online = config["online_store"]
    if online["type"] == "redis":
        return RedisStore(url_of(online["connection_string"]), config["project"])
    return SqliteStore(folder / online["path"], config["project"])
