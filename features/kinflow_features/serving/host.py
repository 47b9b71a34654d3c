"""A Feast repository of the user's own, in which kinflow's views live. Reading its settings does not import Feast."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import yaml

from kinflow_features.stores.entity_key import JoinKey
from kinflow_features.stores.naming import Naming
from kinflow_streams.errors import KinflowError

if TYPE_CHECKING:
    from feast import RepoConfig

SETTINGS_FILE = "feature_store.yaml"
LINK = "kinflow_host"  # the section of the home's own settings file that holds the `Link`
NO_HOST = "none"
SQLITE, REDIS, POSTGRES = "sqlite", "redis", "postgres"  # Feast's words


class HostSettingsError(KinflowError):
    pass


class Link(NamedTuple):
    """The `feast` settings."""

    repository: str
    prefix: str
    join_key: str
    join_key_type: str

    @property
    def settings_file(self) -> Path:
        return Path(self.repository) / SETTINGS_FILE

    @property
    def user_key(self) -> JoinKey:
        return JoinKey(self.join_key, self.join_key_type == "int64")

    def naming(self, project: str) -> Naming:
        return Naming(project, self.prefix, self.user_key)


@dataclass(frozen=True)
class Host:
    folder: Path
    naming: Naming
    online: dict[str, Any] = field(repr=False)  # these hold secrets, for writers whose environment lacks them
    settings: dict[str, Any] = field(repr=False)

    @classmethod
    def of(cls, link: Link) -> Self:
        path = link.settings_file
        try:
            settings = yaml.safe_load(os.path.expandvars(path.read_text()))  # in the same order as Feast
            project, online = settings["project"], settings.get("online_store", SQLITE)
        except OSError as error:
            raise HostSettingsError(f"{path} cannot be read: {error.strerror}. Check `feast.repository`.") from None
        except (yaml.YAMLError, UnicodeDecodeError, KeyError, TypeError):  # their messages may quote a password
            raise HostSettingsError(
                f"{path} is not YAML with a `project`. Check it, and the variables in it."
            ) from None
        online = online if isinstance(online, dict) else {"type": online}
        online = online | {"type": str(online.get("type", SQLITE))}
        if fault := _fault(settings, online):
            raise HostSettingsError(f"{path} {fault}")
        return cls(path.parent, link.naming(str(project)), online, settings)

    @property
    def sqlite_path(self) -> Path:
        return self.folder / str(self.online.get("path", "data/online.db"))

    @property
    def is_server(self) -> bool:
        return self.online["type"] in (REDIS, POSTGRES)

    def config(self) -> "RepoConfig":
        from feast import RepoConfig

        try:
            return RepoConfig(**self.settings | {"repo_path": self.folder})
        except ImportError as error:
            raise HostSettingsError(
                f"Feast lacks a package for {self.folder}: {error}. Install it beside kinflow."
            ) from None
        except Exception:  # pydantic's message quotes the values
            raise HostSettingsError(
                f"Feast refuses {self.folder / SETTINGS_FILE}. Run `feast plan` there, with kinflow's variables."
            ) from None


def _fault(settings: dict[str, Any], online: dict[str, Any]) -> str | None:
    registry = settings.get("registry")
    if online["type"].lower() in ("none", "null"):
        return "has no online store. Add one."
    if unset := re.search(r"\$\{(\w+)\}", repr(online)):
        return f"uses the variable {unset[1]}, which is not set. Set it for kinflow too."
    if settings.get("entity_key_serialization_version", 3) != 3:
        return "has an old `entity_key_serialization_version`. Move the repository to version 3."
    if online.get("key_ttl_seconds"):
        return "sets `key_ttl_seconds`, so features that seldom change would vanish. Remove it, or use another project."
    if isinstance(registry, dict) and registry.get("enable_online_feature_view_versioning"):
        return "keeps a table for each version of a view, and kinflow writes only one. Turn that off."
    return None
