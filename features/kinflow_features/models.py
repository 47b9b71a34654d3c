"""How promoted models, and tables that jobs have computed, reach the shards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from kinflow_features.scores.signal import Signal, UserFacts
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats


class DemographicModel(Protocol):
    """The neighbour sums that it needs, and a function of them."""

    @property
    def version(self) -> str: ...

    @property
    def signals(self) -> Sequence[Signal]: ...

    @property
    def knows_minors(self) -> bool:
        """It learned from enough of them for a low `p_minor` to mean something."""

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        """A row of shares for each user, as in `kinflow_features.labels`; zeros for a label with no evidence."""


@dataclass(frozen=True)
class Models:
    demographics: DemographicModel | None = None
    tables: Mapping[str, tuple[str, Table]] = field(default_factory=dict)  # by view: a version, and its rows
