"""What kinflow's views and entities are called in Feast. Within kinflow names are plain, and ids are text."""

from typing import NamedTuple

from kinflow_features.serving.views import USER, View
from kinflow_features.stores.entity_key import JoinKey


class Naming(NamedTuple):
    project: str
    prefix: str = ""
    user_key: JoinKey = JoinKey(USER)

    @property
    def is_guest(self) -> bool:
        """Whether the repository is somebody else's. Only there do names have a prefix."""
        return bool(self.prefix)

    @property
    def owner(self) -> str:
        """No two homes may publish under the same."""
        return f"{self.project}/{self.prefix}" if self.prefix else self.project

    def view(self, view: View) -> str:
        return self.prefix + view.name

    def table(self, view: View) -> str:
        return f"{self.project}_{self.view(view)}"

    def key(self, entity: str) -> JoinKey:
        return self.user_key if entity == USER else JoinKey(entity)
