"""A simulated network's events, as tables with the fields that users send."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kinflow_streams import clock
from kinflow_streams.arrays import Ints
from kinflow_streams.simulator.population import Population
from kinflow_streams.simulator.vocabulary import tags_for, text_for

_MIX = {
    "follow": 0.60,
    "unfollow": 0.05,
    "post": 0.19,
    "delete_post": 0.01,
    "like": 0.11,
    "unlike": 0.01,
    "comment": 0.03,
}
_UNDONE_BY = {"follow": "unfollow", "post": "delete_post", "like": "unlike"}
_IDENTITY = {"follow": ["follower", "followee"], "post": ["user", "post"], "like": ["user", "id"]}
_LATE, _DUPLICATED = 0.02, 0.01
_EVENTS_AT_ONCE = 100_000
_REMEMBERED = 200_000
_SCHEMA = {
    **dict.fromkeys(["type", "follower", "followee", "user", "author", "post", "id", "text", "gender"], pl.String()),
    "tags": pl.List(pl.String),
    "age": pl.Int64(),
    "ts": pl.Int64(),
}


@dataclass(frozen=True)
class Scenario:
    users: int = 10_000
    follows: int = 0  # in place before the mixed events begin
    events: int = 100_000
    labelled: float = 0.1
    tags: int = 20_000
    seed: int = 0

    @property
    def labels(self) -> int:
        return round(self.users * self.labelled)

    @property
    def size(self) -> int:
        return self.labels + self.follows + self.events


class Simulation:
    """Labels, then the follows in place, then mixed events. The same scenario and times give the same events."""

    def __init__(self, scenario: Scenario, start: int, gap: float) -> None:
        self._scenario, self._start, self._gap = scenario, start, gap
        self._rng = np.random.default_rng(scenario.seed)
        self.population = Population(scenario.users, self._rng)
        self._count = 0
        self._recent = {
            name: pl.DataFrame(schema=dict.fromkeys(fields, pl.String)) for name, fields in _IDENTITY.items()
        }

    @classmethod
    def of_last_week(cls, scenario: Scenario) -> "Simulation":
        midnight = clock.now() // clock.DAY * clock.DAY
        return cls(scenario, midnight - 7 * clock.DAY, 7 * clock.DAY / max(scenario.size, 1))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield from self.history()
        yield from self.traffic()

    def history(self) -> Iterator[pl.DataFrame]:
        people = self.population
        users = self._rng.permutation(len(people))[: self._scenario.labels]
        gender = pl.Series(["male", "female"]).gather(people.is_female[users].astype(int))
        yield self._stamped(
            [pl.DataFrame({"type": "label", "user": _ids(users), "gender": gender, "age": people.age[users]})]
        )
        for done in range(0, self._scenario.follows, _EVENTS_AT_ONCE):
            yield self._stamped([self._new("follow", min(_EVENTS_AT_ONCE, self._scenario.follows - done))])

    def traffic(self) -> Iterator[pl.DataFrame]:
        for done in range(0, self._scenario.events, _EVENTS_AT_ONCE):
            size = min(_EVENTS_AT_ONCE, self._scenario.events - done)
            counts = dict(zip(_MIX, self._rng.multinomial(size, list(_MIX.values())).tolist(), strict=True))
            made = [self._new(name, counts[name]) for name in (*_UNDONE_BY, "comment")]
            made += [self._undoing(name, counts[undo]) for name, undo in _UNDONE_BY.items()]
            yield self._delivered(self._stamped(made))

    def _new(self, name: str, count: int) -> pl.DataFrame:
        people, rng = self.population, self._rng
        users = people.actors(count)
        serial = pl.Series(self._count + np.arange(count)).cast(pl.String)
        if name == "follow":
            columns = {"follower": _ids(users), "followee": _ids(people.admired_by(users))}
        elif name == "post":
            text, tags = (
                text_for(people.is_female[users], people.band[users], rng),
                tags_for(people.topic[users], self._scenario.tags, rng),
            )
            columns = {"user": _ids(users), "post": serial, "text": text, "tags": tags}
        else:
            columns = {"user": _ids(users), "author": _ids(people.admired_by(users)), "id": serial}
        events = pl.DataFrame(columns).with_columns(type=pl.lit(name))
        if name in self._recent:
            self._recent[name] = pl.concat([self._recent[name], events[_IDENTITY[name]]]).tail(_REMEMBERED)
        return events

    def _undoing(self, name: str, count: int) -> pl.DataFrame:
        recent = self._recent[name] if len(self._recent[name]) else self._new(name, 1)[_IDENTITY[name]]
        return recent[self._rng.integers(len(recent), size=count)].with_columns(type=pl.lit(_UNDONE_BY[name]))

    def _stamped(self, tables: list[pl.DataFrame]) -> pl.DataFrame:
        events = pl.concat([pl.DataFrame(schema=_SCHEMA), *tables], how="diagonal_relaxed")
        micros = self._start + (self._count + np.arange(len(events))) * self._gap
        self._count += len(events)
        return events[self._rng.permutation(len(events))].with_columns(ts=(micros // 1000).astype(np.int64))

    def _delivered(self, events: pl.DataFrame) -> pl.DataFrame:
        """Some arrive after newer ones, and some twice."""
        places, chance = np.arange(len(events)), self._rng.random(len(events))
        earlier = (places * self._rng.random(len(events))).astype(np.int64)
        delay = np.where(chance > 1 - _LATE, self._rng.integers(len(events), size=len(events)), 0)
        return events[np.where(chance < _DUPLICATED, earlier, places)[np.argsort(places + delay, kind="stable")]]


def _ids(users: Ints) -> pl.Series:
    return "sim" + pl.Series(users).cast(pl.String)
