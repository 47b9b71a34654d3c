"""Where a home's rows go: its own SQLite file, a Redis, or the store of a user's repository."""

from pathlib import Path
from typing import NamedTuple, Self

from kinflow_features.serving.host import NO_HOST, REDIS, SQLITE, Link
from kinflow_features.serving.stored_settings import link_in, stored_config
from kinflow_features.serving.views import USER, Views
from kinflow_features.stores.redis_url import NO_REDIS, RedisAddress
from kinflow_streams.errors import KinflowError

SQLITE_PATH = "data/online.db"
_OWN_SQLITE = {"type": SQLITE, "path": SQLITE_PATH}


class StoreConflictError(KinflowError):
    pass


class StoreChoice(NamedTuple):
    project: str
    online: dict[str, str]  # Feast's `online_store`; unused with a link
    link: Link | None

    @classmethod
    def stored_in(cls, repository: Path, default_project: str) -> Self:
        config = stored_config(repository)
        return cls(config.get("project", default_project), config.get("online_store") or _OWN_SQLITE, link_in(config))

    @property
    def is_own_sqlite(self) -> bool:
        return not self.link and self.online == _OWN_SQLITE

    def redis(self) -> RedisAddress | None:
        return RedisAddress.from_feast(self.online) if self.online["type"] == REDIS else None

    def changed(self, project: str, redis_url: str | None, link: Link | None, views: Views) -> "StoreChoice":
        """With no URL or link it keeps the store that it has, so that a forgotten variable cannot strand rows."""
        if link := self._next_link(link):
            _require_free(link.join_key, views)
        if not redis_url or redis_url == NO_REDIS:
            return StoreChoice(project, self.online if redis_url is None and not link else _OWN_SQLITE, link)
        if link:
            raise StoreConflictError(
                f"The views are to live in {link.repository}, which names its own online store. "
                "Unset `redis`, or set `feast.repository` to none."
            )
        address = RedisAddress.from_url(redis_url)
        address.export_secrets()
        return StoreChoice(project, address.for_feast(), None)

    def stranded_by(self, later: "StoreChoice") -> list[str]:
        """A warning for each change that leaves rows where kinflow no longer reaches them."""
        warnings, was_redis = [], self.online != _OWN_SQLITE
        if was_redis and self.project != later.project:
            warnings.append("The project has changed. The rows of the old one stay in Redis: remove them yourself.")
        if was_redis and self.online != later.online:
            warnings.append("The online store has changed. The rows in the old Redis stay there: remove them yourself.")
        if self.link and self.link != later.link:
            warnings.append(
                "The `feast` settings have changed. Rows under the old ones stay until their views are removed."
            )
        return warnings

    def _next_link(self, given: Link | None) -> Link | None:
        before = self.link
        if not given:
            return before
        if before and given != before and (given.repository, given.prefix) == (before.repository, before.prefix):
            raise StoreConflictError(
                f"The views are keyed by {before.join_key} ({before.join_key_type}), and no erasure would reach those "
                "rows under another key. Choose a new `feast.prefix` too: `feast apply` then removes the old views."
            )
        return None if given.repository == NO_HOST else given


def _require_free(join_key: str, views: Views) -> None:
    if join_key != USER and any(join_key in view.schema.names for view in views.values()):
        raise StoreConflictError(
            f"{join_key} is one of kinflow's features or entities. Choose another `feast.join_key`."
        )
