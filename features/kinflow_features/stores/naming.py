"""What kinflow's views and entities are called in Feast. Within kinflow names are plain, and ids are text."""

from typing import NamedTuple

from kinflow_features.serving.views import USER, View
from kinflow_features.stores.entity_key import JoinKey


class Naming(NamedTuple):
    """In a user's repository, for example:

    >>> from kinflow_features.serving.views import USER_GRAPH
    >>> naming = Naming("shop", "kf_", JoinKey("member_id", is_numeric=True))
    >>> naming.view(USER_GRAPH), naming.table(USER_GRAPH), naming.key(USER).name
    ('kf_user_graph', 'shop_kf_user_graph', 'member_id')
    """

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
        return f"{self.project}/{self.prefix}" if self.is_guest else self.project

    def view(self, view: View) -> str:
        return self.prefix + view.name

    def table(self, view: View) -> str:
        return f"{self.project}_{self.view(view)}"

    def key(self, entity: str) -> JoinKey:
        return self.user_key if entity == USER else JoinKey(entity)
