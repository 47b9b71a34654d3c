"""Seeded faults under load, against a clean run over the same topics. `make chaos` runs a hundred."""

import os
import time
from collections import Counter

import pytest
from polars.testing import assert_frame_equal

from chaos import faults
from chaos.stage import Stage
from kinflow_features.serving import views
from kinflow_features.serving.repository import Repository
from support.publishing import assert_history_ends_as_store, stored_rows
from support.servers import wait_until

COUNT, SEED = int(os.environ.get("KINFLOW_TEST_FAULTS", 0)), int(os.environ.get("KINFLOW_TEST_SEED", 0))
FEW = [faults.actor_killed, faults.redis_killed, faults.broker_stopped, faults.disk_full, faults.last_file_torn]
COMPARED = [views.USER_GRAPH, views.USER_ACTIVITY, views.USER_HASHTAGS, views.USER_PROPAGATION, views.HASHTAG_STATS]


def inflict(stage):
    """Every kind comes once before any comes at random. A quarter hit before the last one is overcome."""
    planned, done = list(faults.WEIGHTS if COUNT else FEW), Counter()
    stage.await_progress()
    while planned or done.total() < COUNT:
        fault = planned.pop(0) if planned else stage.rng.choices(*zip(*faults.WEIGHTS.items(), strict=True))[0]
        print(f"{time.strftime('%X')} {done.total()} {fault.__name__}", file=stage.log, flush=True)
        done[fault.__name__] += fault(stage) is not False
        if stage.rng.random() < 0.75:
            stage.await_progress()
        time.sleep(stage.rng.random())
    return done


@pytest.mark.slow
@pytest.mark.timeout(600 + 60 * COUNT)
def test_faults_change_no_feature_and_no_count(home, tmp_path, monkeypatch):
    monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", "2.3")
    monkeypatch.setenv("KINFLOW_TRAINING", '{"every_hours": 0, "paradox_every_hours": 0, "text_every_hours": 0}')
    monkeypatch.setenv("KINFLOW_HISTORY__EVERY_MINUTES", "0.2")
    monkeypatch.setenv("KINFLOW_ERASE_WITHIN_HOURS", "0.06" if COUNT else "0.005")
    with Stage(tmp_path, SEED, monkeypatch) as stage:
        done = inflict(stage)
        stage.await_progress()
        stage.end_load()
        wait_until(lambda: stage.home.json("status")["events"] >= stage.sent[False], 60)
        status, wrong_rows = stage.home.json("status"), stage.home.json("verify")["wrong_rows"]  # beside `run`
        stage.terminate()
        monkeypatch.setenv("KINFLOW_REDIS", "none")
        monkeypatch.setenv("KINFLOW_SHARDS", "1")
        clean = home.json("run", *stage.reading, "--until-idle")

        surplus = status["events"] - clean["events"]
        print(f"\n{done.total()} faults, seed {SEED}: {dict(done.most_common())}")
        print(f"{clean['events']:,} events, {max(-surplus, 0)} lost, {max(surplus, 0)} counted twice")
        assert (surplus, status["rejected"], wrong_rows) == (0, clean["rejected"], 0)
        assert (clean["events"], clean["rejected"]) == (stage.sent[False], stage.sent[True])
        hit, spared = (Repository(each.folder / "feast", "kinflow", None) for each in (stage.home, home))
        for view in COMPARED:
            rows = [stored_rows(each, view).drop("trend", "trend_at", "rise", strict=False) for each in (hit, spared)]
            assert_frame_equal(*rows, abs_tol=0.002)
        assert_history_ends_as_store(hit)
