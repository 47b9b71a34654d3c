"""What a counter and a label are, the built-in ones and those that the settings add."""

from dataclasses import dataclass

from kinflow_streams.kinds import Kind

KINDS = {"follow": Kind.FOLLOW, "post": Kind.POST, "like": Kind.LIKE, "comment": Kind.COMMENT}
# The numbers that each kind of event has by itself. `tags` is how many it has.
NUMBERS = {
    Kind.FOLLOW: (),
    Kind.POST: ("likes", "comments", "tags"),
    **dict.fromkeys((Kind.LIKE, Kind.COMMENT, Kind.OWN_EVENT), ("count",)),
}
_UNITS_OF_OWN_NUMBERS = 10_000  # fixed point, so that a sum does not depend on order and does not drift


@dataclass(frozen=True)
class Counter:
    """For each user, a sum over the events that stand now: an edit replaces its amount, and a delete takes it back."""

    name: str
    event: str
    sum: str | None = None  # with none, an event adds its `count`, or 1
    is_received: bool = False  # it goes to the followee or the author, and not to the user who acted
    where: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each of these fields has one of its values
    at_least: tuple[tuple[str, float], ...] = ()
    half_life: float | None = None

    @property
    def kind(self) -> Kind:
        return KINDS.get(self.event, Kind.OWN_EVENT)

    @property
    def units(self) -> int:
        """In an amount of 1."""
        return 1 if self.sum in (None, *NUMBERS[self.kind]) else _UNITS_OF_OWN_NUMBERS


@dataclass(frozen=True)
class Label:
    name: str
    classes: tuple[str, ...]


@dataclass(frozen=True)
class Own:
    counters: tuple[Counter, ...] = ()
    labels: tuple[Label, ...] = ()

    def counters_of(self, kind: Kind) -> list[Counter]:
        return [counter for counter in self.counters if counter.kind == kind]


NO_OWN = Own()
