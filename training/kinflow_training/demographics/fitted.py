"""What a recipe returns."""

from pathlib import Path
from typing import NamedTuple, Protocol

from kinflow_streams.arrays import Floats, Ints
from kinflow_training.registry import Metrics


class Validation(NamedTuple):
    """Labelled users of the snapshot, and their shares from a model that was not fitted to their labels."""

    rows: Ints
    shares: Floats


class Fitted(Protocol):
    @property
    def validation(self) -> Validation: ...

    @property
    def metrics(self) -> Metrics:
        """On validation users."""

    def shares(self, rows: Ints) -> Floats:
        """What would be served for these users of the snapshot, if they had no labels of their own."""

    def save(self, folder: Path) -> None: ...
