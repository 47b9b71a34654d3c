"""How a score or a model says which neighbour sums it needs."""

from collections.abc import Hashable
from enum import Enum
from typing import NamedTuple, Protocol

from kinflow_streams.arrays import Floats, Ints, Keys


class Direction(Enum):
    """Whose values a user sums."""

    FOLLOWEES = "followees"
    FOLLOWERS = "followers"
    NEIGHBOURS = "neighbours"  # both; a mutual follow is one link


class UserFacts(NamedTuple):
    keys: Keys
    labels: Ints  # as in `kinflow_features.labels`
    degrees: Ints  # followers, followees, neighbours


class Signal(Hashable, Protocol):
    """At each step every user passes `width` values to those who sum them. Equal signals share their sums."""

    @property
    def direction(self) -> Direction: ...

    @property
    def width(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def tolerance(self) -> float:
        """While events flow, a user holds a change back until it exceeds this in some value."""

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        """What these users pass on, given their sums of the steps so far: `sums[user, step, value]`.

        Values must lie within ±2,000, and are rounded to multiples of 2**-20.
        """
