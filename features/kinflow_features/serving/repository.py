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
from kinflow_features.serving.host import LINK, Host, Link
from kinflow_features.serving.host_stores import edition_of, open_host_store
from kinflow_features.serving.store_choice import SQLITE_PATH, StoreChoice
from kinflow_features.serving.stored_settings import settings_file
from kinflow_features.serving.views import View, Views
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.online_store import OnlineStore
from kinflow_features.stores.redis_store import RedisStore
from kinflow_features.stores.sqlite_store import SqliteStore
from kinflow_streams import durable

log = logging.getLogger(__name__)


class Repository:
    def __init__(
        self, folder: Path, project: str, redis_url: str | None, views: Views | None = None, link: Link | None = None
    ) -> None:
        self.folder, self.views = folder, views or views_of(folder)
        self._before = StoreChoice.stored_in(folder, project)
        self._choice = self._before.changed(project, redis_url, link, self.views)
        self.link = self._choice.link
        self.history = History.of(folder, bool(self.link and self.link.user_key.is_numeric))
        # It holds the secrets, for writers in other processes, whose environment lacks them.
        self._redis = self._choice.redis()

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
        return self.host.is_server if self.host else not self._choice.is_own_sqlite

    def open_store(self) -> OnlineStore:
        """For writing."""
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        views = with_own([*self.retired_views(), *self.views.values()])
        if self.host:
            _ = self.edition  # nothing is created in the user's store before they have applied the views
            return open_host_store(self.host, self.folder, views, is_writer=True)
        naming = Naming(self._choice.project)
        if self._redis:
            return RedisStore(self._redis, naming)
        return SqliteStore(self.folder / SQLITE_PATH, naming, is_writer=True, views=views)

    def retired_views(self) -> list[View]:
        """Those whose definition has changed or gone. Their rows must be removed before `prepare` forgets them."""
        return [view for view in own_among(views_of(self.folder)) if view != self.views.get(view.name)]

    def prepare(self) -> None:
        """Bring the repository up to date. Only the holder of the home's lock may."""
        config = self._config()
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
        if self._choice.project != self._before.project:  # while the settings still tell of it
            self._delete_sqlite()
        durable.overwrite(settings, yaml.safe_dump(config, sort_keys=False).encode())
        if not self._choice.is_own_sqlite:
            self._delete_sqlite()
        for warning in self._before.stranded_by(self._choice):
            log.warning(warning)
        durable.overwrite(applied, wanted)

    def _config(self) -> dict[str, Any]:
        config: dict[str, Any] = {
            "project": self._choice.project,
            "provider": "local",
            "registry": "data/registry.db",
            "online_store": None if self.link else self._choice.online,  # for training sets only
            "offline_store": {"type": "duckdb"},
            "entity_key_serialization_version": 3,
        }
        return config | ({LINK: self.link._asdict()} if self.link else {})

    def _delete_sqlite(self) -> None:
        """Its rows are no longer kept up to date, and no later erasure would reach them."""
        for file in self.folder.glob(f"{SQLITE_PATH}*"):
            file.unlink()
