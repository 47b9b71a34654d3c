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

    @property
    def signals(self) -> Sequence[Signal]:
        return self.demographics.signals if self.demographics else ()

    def following(self, earlier: "Models") -> "Models":
        """A version that is loaded again keeps its signals, and so its sums."""
        old, new = earlier.demographics, self.demographics
        if not (old and new and old.version == new.version):
            return self
        return Models(_Reloaded(new.version, old.signals, new.knows_minors, new), self.tables)


@dataclass(frozen=True)
class _Reloaded:
    version: str
    signals: Sequence[Signal]
    knows_minors: bool
    model: DemographicModel

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        return self.model.predict(users, sums)
