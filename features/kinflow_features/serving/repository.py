"""Keeps an ordinary Feast repository that describes kinflow's views. Feast is imported only when that changes."""

import hashlib
import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from kinflow_features.history.parts import History
from kinflow_features.serving.feature_services import SERVICES
from kinflow_features.serving.home_views import describe, own_among, views_of, with_own
from kinflow_features.serving.host import LINK, NO_HOST, Host, Link
from kinflow_features.serving.host_stores import edition_of, open_host_store
from kinflow_features.serving.readers import settings_file, stored_config, stored_link
from kinflow_features.serving.views import USER, View, Views
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.online_store import OnlineStore
from kinflow_features.stores.redis_store import RedisStore
from kinflow_features.stores.redis_url import NO_REDIS, RedisAddress
from kinflow_features.stores.sqlite_store import SqliteStore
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
    def __init__(
        self, folder: Path, project: str, redis_url: str | None, views: Views | None = None, link: Link | None = None
    ) -> None:
        """With no URL or link it keeps the store that it has, so that a forgotten variable cannot strand rows."""
        self.folder, self._project = folder, project
        self.views = views or views_of(folder)
        self._link_before = stored_link(folder)
        self.link = _chosen(link, self._link_before)
        if self.link and self.link.join_key != USER:
            _require_free(self.link.join_key, self.views)
        self.history = History.of(folder, bool(self.link and self.link.naming("").user_key.is_numeric))
        stored = stored_config(folder)
        self._before = stored.get("online_store") or _SQLITE
        self._is_renamed = stored.get("project", project) != project
        self._online = self._before if redis_url is None and not self.link else _SQLITE
        if redis_url and redis_url != NO_REDIS:
            if self.link:
                raise KinflowError(
                    f"The views are to live in {self.link.repository}, which names its own online store. "
                    "Unset `redis`, or set `feast.repository` to none."
                )
            address = RedisAddress.from_url(redis_url)
            address.export_secrets()
            self._online = address.for_feast()
        # It holds the secrets, for writers in other processes, whose environment lacks them.
        self._redis = _redis_of(self._online)

    def __getstate__(self) -> dict[str, Any]:
        """Another process may lack the variables that the user's settings name. It needs no registry."""
        return vars(self) | {"host": self.host, "edition": None}

    @cached_property
    def host(self) -> Host | None:
        return Host.of(self.link) if self.link else None

    @cached_property
    def edition(self) -> object:
        """It changes when the user's store may have lost rows, and not its marker. Fails until `feast apply`."""
        return edition_of(self.host, self.folder, self.views) if self.host else None

    @property
    def is_server(self) -> bool:
        """Whether its store takes several writers, on any machine."""
        return self.host.is_server if self.host else self._online != _SQLITE

    def open_store(self) -> OnlineStore:
        """For writing."""
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        views = with_own([*self.retired_views(), *self.views.values()])
        if self.host:
            _ = self.edition  # nothing is created in the user's store before they have applied the views
            return open_host_store(self.host, self.folder, views, is_writer=True)
        naming = Naming(self._project)
        if self._redis:
            return RedisStore(self._redis, naming)
        return SqliteStore(self.folder / _SQLITE["path"], naming, is_writer=True, views=views)

    def retired_views(self) -> list[View]:
        """Those whose definition has changed or gone. Their rows must be removed before `prepare` forgets them."""
        return [view for view in own_among(views_of(self.folder)) if view != self.views.get(view.name)]

    def prepare(self) -> None:
        """Bring the repository up to date. Only the holder of the home's lock may."""
        config: dict[str, Any] = {
            "project": self._project,
            "provider": "local",
            "registry": "data/registry.db",
            "online_store": None if self.link else self._online,  # for training sets only
            "offline_store": {"type": "duckdb"},
            "entity_key_serialization_version": 3,
        }
        config |= {LINK: self.link._asdict()} if self.link else {}
        data, causes = self.folder / "data", (yaml.safe_dump(config), self.views, SERVICES, self.folder)
        wanted = hashlib.sha256(repr(causes).encode()).hexdigest().encode()
        applied, registry, settings = data / "applied", data / "registry.db", settings_file(self.folder)
        is_whole = registry.exists() and settings.exists() and views_of(self.folder) == self.views
        if is_whole and applied.exists() and applied.read_bytes() == wanted:
            return
        from kinflow_features.serving.home_registry import apply

        data.mkdir(parents=True, exist_ok=True)
        applied.unlink(missing_ok=True)
        self.history.create(self.views)
        describe(self.folder, self.views)
        apply(self.folder, config, registry)
        durable.overwrite(self.folder / "kinflow_views.py", _DEFINITIONS.encode())
        if self._is_renamed:  # while the settings still tell of it
            self._delete_sqlite()
        durable.overwrite(settings, yaml.safe_dump(config, sort_keys=False).encode())
        if self.link or self._online != _SQLITE:
            self._delete_sqlite()
        if self._is_renamed and self._before != _SQLITE:
            log.warning("The project has changed. The rows of the old one stay in Redis: remove them yourself.")
        if self._before not in (_SQLITE, self._online):
            log.warning("The online store has changed. The rows in the old Redis stay there: remove them yourself.")
        if self._link_before not in (None, self.link):
            log.warning(
                "The `feast` settings have changed. Rows under the old ones stay until their views are removed."
            )
        durable.overwrite(applied, wanted)

    def _delete_sqlite(self) -> None:
        """Its rows are no longer kept up to date, and no later erasure would reach them."""
        for file in self.folder.glob(f"{_SQLITE['path']}*"):
            file.unlink()


def _chosen(given: Link | None, before: Link | None) -> Link | None:
    if given and before and given != before and (given.repository, given.prefix) == (before.repository, before.prefix):
        raise KinflowError(
            f"The views are keyed by {before.join_key} ({before.join_key_type}), and no erasure would reach those rows "
            "under another key. Choose a new `feast.prefix` too: `feast apply` then removes the old views."
        )
    return None if given and given.repository == NO_HOST else given or before


def _require_free(join_key: str, views: Views) -> None:
    if any(join_key in view.schema.names for view in views.values()):
        raise KinflowError(f"{join_key} is one of kinflow's features or entities. Choose another `feast.join_key`.")


def _redis_of(online: dict[str, str]) -> RedisAddress | None:
    return RedisAddress.from_feast(online) if online["type"] == "redis" else None
