"""What the publisher and the queries need of an online store."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from kinflow_features.serving.views import Update, View
from kinflow_streams.errors import KinflowError


class StoreUnavailableError(KinflowError):
    """It may pass; the same call is safe to repeat."""


class OnlineStore(Protocol):
    def write(self, updates: Sequence[Update], now: int, marker: bytes) -> bytes | None:
        """Replace each row whole, stamped with `now`, and last of all the marker. Returns the marker that was there."""

    def read(self, view: View, ids: Sequence[str], features: Sequence[str]) -> list[Sequence[bytes | None]]:
        """For each id, the stored value of each feature."""

    def ids(self, entity: str) -> Iterator[list[str]]:
        """Every id of the entity that the store may hold a row for, in batches."""

    def read_marker(self) -> bytes | None: ...

    def close(self) -> None: ...
