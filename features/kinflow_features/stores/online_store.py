"""What the publisher and the queries need of an online store."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from kinflow_features.serving.views import Update
from kinflow_features.stores.reader import Reader


class OnlineStore(Reader, Protocol):
    def write(self, updates: Sequence[Update], now: int, marker: bytes, slot: str = "") -> bytes | None:
        """Replace each row whole, stamped with `now`, and last of all the slot's marker. Returns the one before.

        The updates are of one instant: none removes a row that another writes.
        """

    def ids(self, entity: str) -> Iterator[list[str]]:
        """Every id of the entity that the store may hold a row for, in batches."""

    def read_marker(self, slot: str = "") -> bytes | None: ...

    def scrub(self) -> None:
        """Leave no trace of removed rows in files of ours."""
