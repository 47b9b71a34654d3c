"""What a recipe returns."""

from pathlib import Path
from typing import NamedTuple, Protocol

from kinflow_streams.arrays import Floats, Ints
from kinflow_training.cards import Metrics
from kinflow_training.demographics.metrics import measure
from kinflow_training.demographics.model import teaches_minors


class Validation(NamedTuple):
    """Labelled users of the snapshot, and their shares from a model that was not fitted to their labels."""

    rows: Ints
    shares: Floats

    def metrics(self, labels: Ints, labelled_users: int, max_p_minor: float) -> Metrics:
        """`labels` are everyone's, as the model was given them."""
        measured = measure(self.shares, labels[self.rows], max_p_minor, teaches_minors(labels))
        return {"labelled_users": labelled_users, **measured}


class Fitted(Protocol):
    @property
    def validation(self) -> Validation: ...

    @property
    def metrics(self) -> Metrics:
        """On validation users."""

    def shares(self, rows: Ints) -> Floats:
        """What would be served for these users of the snapshot, if they had no labels of their own."""

    def save(self, folder: Path) -> None: ...
