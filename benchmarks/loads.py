"""The standard load, and hostile shapes of it. All are simulated and seeded."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kinflow_streams.events import compact_json
from kinflow_streams.simulator.outputs import write_file
from kinflow_streams.simulator.simulation import Scenario, Simulation

_IDS = ("follower", "followee", "user", "author")
_LIVE_EVENTS = 2_000_000  # after the backlog, for the steady loads


def _one_account_for_all(events, serial, users):
    """A tenth of the follows go to one account, from all users in turn."""
    is_chosen = (pl.col("type") == "follow") & (serial % 10 == 0)
    fan = "sim" + (serial // 10 % users).cast(pl.String)
    return events.with_columns(
        follower=pl.when(is_chosen).then(fan).otherwise("follower"),
        followee=pl.when(is_chosen).then(pl.lit("sim0")).otherwise("followee"),
    )


def _mostly_likes(events, serial, _):
    """Four in five of the new follows are likes instead."""
    is_like = (pl.col("type") == "follow") & (serial % 5 > 0)
    as_like = {"type": pl.lit("like"), "user": "follower", "author": "followee", "id": "f" + serial.cast(pl.String)}
    as_like |= dict.fromkeys(["follower", "followee"], pl.lit(None))
    return events.with_columns(**{name: pl.when(is_like).then(new).otherwise(name) for name, new in as_like.items()})


SHAPES = {
    "standard": lambda events, *_: events,
    "celebrity": _one_account_for_all,
    "one-tag": lambda events, *_: events.with_columns(pl.col("tags").list.concat(pl.lit(["everywhere"]))),
    "long-ids": lambda events, *_: events.with_columns(pl.col(_IDS).str.pad_start(32, "f")),
    "likes": _mostly_likes,  # with a tenth of the users, so 100 follows each
}


@dataclass(frozen=True)
class Load:
    """At scale 1: a million users, a tenth of them labelled, with 10M follows in place; then a backlog of 5M events."""

    folder: Path
    scale: float = 1
    shape: str = "standard"
    seed: int = 0

    @property
    def backlog(self):
        return int(5_000_000 * self.scale)

    @property
    def history(self):
        return self._file("history")

    def traffic(self, start, count):
        return self.scan_traffic().slice(start, count).collect()

    def scan_traffic(self):
        return pl.scan_parquet(self._file("traffic"))

    def messages(self, start, count):
        """Keys and values. A follow's key is its followee, so that the peers can count without repartitioning."""
        for first in range(start, start + count, 200_000):
            events = self.traffic(first, min(200_000, start + count - first))
            keys = events.select(pl.coalesce("followee", "user")).to_series()
            yield from zip(keys.to_list(), compact_json(events).to_list(), strict=True)

    def _file(self, name):
        if not (self.folder / "traffic.parquet").exists():
            self._simulate()
        return self.folder / f"{name}.parquet"

    def _simulate(self):
        follows = int(10_000_000 * self.scale)
        users = follows // (100 if self.shape == "likes" else 10)
        scenario = Scenario(users, follows, self.backlog + _LIVE_EVENTS, tags=270_000, seed=self.seed)
        simulation, rows = Simulation.of_last_week(scenario), 0

        def shaped(tables, shape):
            nonlocal rows
            for table in tables:
                yield SHAPES[shape](table, rows + pl.int_range(pl.len()), users)
                rows += len(table)

        in_place = "standard" if self.shape == "likes" else self.shape
        write_file(shaped(simulation.history(), in_place), self.folder / "history.parquet")
        write_file(shaped(simulation.traffic(), self.shape), self.folder / "traffic.parquet")
