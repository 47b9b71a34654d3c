"""How a score or a model says which neighbour sums it needs."""

from collections.abc import Hashable
from enum import Enum
from typing import Protocol

from kinflow_streams.arrays import Floats, Ints, Keys


class Direction(Enum):
    """Whose values a user sums."""

    FOLLOWEES = "followees"
    FOLLOWERS = "followers"
    NEIGHBOURS = "neighbours"  # both; a mutual follow is one link


class UserFacts(Protocol):
    @property
    def keys(self) -> Keys: ...

    @property
    def labels(self) -> Ints:
        """As in `kinflow_features.labels`."""

    @property
    def degrees(self) -> Ints:
        """Followers, followees, neighbours."""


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

    @property
    def settled_tolerance(self) -> float:
        """The same once they have stopped. With none, one follow could ripple through the whole graph."""

    def values(self, users: UserFacts, sums: Floats) -> Floats:
        """What these users pass on, given their sums of the steps so far: `sums[user, step, value]`.

        Values must lie within ±2,000, and are rounded to multiples of 2**-20.
        """
