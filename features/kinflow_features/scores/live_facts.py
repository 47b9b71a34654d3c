"""A shard's facts about some of its users. Each is fetched only if it is asked for."""

from functools import cached_property

from kinflow_features.state.graph import Graph
from kinflow_features.state.users import Users
from kinflow_streams.arrays import Ints, Keys, Rows, take


class LiveFacts:
    def __init__(self, users: Users, graph: Graph, rows: Rows) -> None:
        self._users, self._graph, self._rows = users, graph, rows

    @cached_property
    def keys(self) -> Keys:
        return self._users.names.keys.take(self._rows)

    @cached_property
    def labels(self) -> Ints:
        return take(self._users.labels, self._rows)

    @cached_property
    def degrees(self) -> Ints:
        return take(self._graph.degrees, self._rows)
