"""The home behind the routes."""

from functools import cached_property

from kinflow.home import Home
from kinflow.queries import Queries


class ServedHome:
    def __init__(self, home: Home) -> None:
        self.home = home

    @cached_property
    def queries(self) -> Queries:
        """Opened at first use, so that the server may start before the first event."""
        return Queries(self.home.folder)
