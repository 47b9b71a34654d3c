"""How promoted models reach the shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from kinflow_features.scores.signal import Signal, UserFacts
from kinflow_streams.arrays import Floats, Keys


class DemographicModel(Protocol):
    """The neighbour sums that it needs, and a function of them."""

    @property
    def version(self) -> str: ...

    @property
    def signals(self) -> Sequence[Signal]: ...

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        """A row of shares for each user, as in `kinflow_features.labels`; zeros for a label with no evidence."""


@dataclass(frozen=True)
class Embedding:
    version: str
    keys: Keys
    vectors: Floats


@dataclass(frozen=True)
class Models:
    demographics: DemographicModel | None = None
    hashtag_embedding: Embedding | None = None
