"""What a lookup needs of an online store."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from kinflow_features.serving.views import View
from kinflow_streams.errors import KinflowError


class StoreUnavailableError(KinflowError):
    """It may pass; the same call is safe to repeat."""


class Selection(NamedTuple):
    view: View
    features: tuple[str, ...]


class Stored(NamedTuple):
    """One selection's columns as the store has them, with an item for each id: None where there is no row."""

    values: Sequence[Sequence[bytes | None]]
    stamps: Sequence[Any]


class Reader(Protocol):
    """Safe to share between threads."""

    reports_missing_rows: bool  # whether Feast's reader of this store says NOT_FOUND for them

    def read(self, selections: Sequence[Selection], ids: Sequence[str], stamped: bool = False) -> list[Stored]:
        """From views of one entity, for at least one id. Without `stamped`, the stamps are left empty."""

    def distinct_ids(self, view: View, at_once: int) -> Iterator[list[str]]:
        """Every id that may have a row in the view, each once, in batches."""

    @staticmethod
    def time_of(stamp: Any) -> datetime:
        """When a row with this stamp was published."""

    def close(self) -> None: ...
