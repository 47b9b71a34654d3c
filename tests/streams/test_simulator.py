import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from kinflow_streams.simulator.outputs import paced, write_file
from kinflow_streams.simulator.simulation import Scenario, Simulation
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileRequest

SCENARIO = Scenario(users=3000, follows=20_000, events=30_000)


def simulate(scenario=SCENARIO):
    return Simulation(scenario, start=1_700_000_000_000_000, gap=1000)


def test_the_seed_decides_everything():
    assert pl.concat(simulate()).equals(pl.concat(simulate()))
    assert not pl.concat(simulate()).equals(pl.concat(simulate(Scenario(3000, 20_000, 30_000, seed=1))))


def test_it_looks_like_a_social_network():
    simulation = simulate()
    events, people = pl.concat(simulation), simulation.population
    ends = events.filter(type="follow").select(pl.col("follower", "followee").str.strip_prefix("sim").cast(int))
    follower, followee = ends.to_numpy().T
    followers = np.bincount(followee)
    assert followers.max() > 30 * np.median(followers)
    assert (people.is_female[follower] == people.is_female[followee]).mean() > 0.7
    assert np.corrcoef(people.age[follower], people.age[followee])[0, 1] > 0.4
    uses = events["tags"].explode().drop_nulls().value_counts()["count"]
    assert uses.max() > 100 * uses.median()
    assert events.is_duplicated().any()
    assert (events["ts"].diff() < 0).any()
    assert len(events.filter(type="unfollow").join(events.filter(type="follow"), ["follower", "followee"], "anti")) < 30


@pytest.mark.parametrize("name", ["events.jsonl.gz", "events.parquet"])
@pytest.mark.parametrize("scenario", [SCENARIO, Scenario(users=2, events=3, labelled=0)])
def test_all_that_it_writes_is_accepted(name, scenario):
    write_file(simulate(scenario), Path(name))
    backfill = Backfill(FileRequest([name]), {}, seed=1)
    list(backfill)
    assert (backfill.reports[0].tally.events, backfill.reports[0].tally.rejected) == (scenario.size, 0)


def test_a_rate_holds_events_back():
    started = time.monotonic()
    assert sum(map(len, paced(simulate(Scenario(users=10, events=500, labelled=0)), rate=1000))) == 500
    assert time.monotonic() - started > 0.45
