"""Short streams with literal answers."""

import json
import time
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from kinflow_features.sharding.exports import write_pairs
from kinflow_features.state.hashtags import MAX_PAIRED_TAGS
from kinflow_streams import clock
from kinflow_streams.events import column_keys
from support.histories import follow
from support.homes import shared_file
from support.local import SEED, LocalPipeline


def test_cases_that_others_got_wrong():
    cases = json.loads(shared_file("cases.json").read_text())
    pipeline = LocalPipeline(3)
    for part in ("events", "then"):
        pipeline.send([event for case in cases for event in case.get(part, [])])
    served = pipeline.settled()
    for case in cases:
        for feature, values in case["expect"].items():
            for id, value in values.items():
                expected = pytest.approx(value, abs=0.002) if isinstance(value, float) else value
                assert served[feature].get(id, 0 if value == 0 else None) == expected, case["name"]


def test_declared_values_are_served_without_a_model():
    labels = [
        {"user": "teen", "gender": "f", "age": 17},
        {"user": "adult", "gender": "nonbinary", "age": 40},
        {"user": "ageless", "gender": "m"},
        {"user": "private", "gender": "m", "age": 40},
    ]
    served = LocalPipeline().send([*labels, {"type": "opt_out", "user": "private"}]).settled()
    assert served["user_demographics:p_female"] == {"teen": 1, "ageless": 0}
    assert served["user_demographics:age_bucket"] == {"teen": "0-17", "adult": "35-44"}
    assert served["user_demographics:adult_eligible"] == {"teen": False, "adult": True, "ageless": False}
    assert served["user_demographics:age_source"] == {"teen": "declared", "adult": "declared"}


def test_ages_advance_with_the_years():
    year = time.gmtime().tm_year
    labels = [
        {"user": "now", "age": 17},
        {"user": "then", "age": 17, "ts": time.time() - 400 * 86_400},
        {"user": "born", "birth_year": year - 18},
    ]
    pipeline = LocalPipeline().send([*labels, follow("fan", "now")])
    assert pipeline.settled()["user_demographics:age_bucket"] == {"now": "0-17", "then": "18-24", "born": "0-17"}
    pipeline.cluster.each("advance", clock.now() + 370 * clock.DAY)
    served = pipeline.settled()
    assert set(served["user_demographics:age_bucket"].values()) == {"18-24"}
    assert served["user_propagation:age"]["fan"] == [0, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("order", [1, -1])
def test_trend_halves_each_day_in_any_order_and_falls_when_quiet(order, monkeypatch):
    now, pipeline = time.time(), LocalPipeline()
    posts = [{"user": "a", "post": days, "tags": "x", "ts": now - days * 86_400} for days in (0, 1, 2, 5000)]
    for event in [*posts, {"user": "a", "tags": "x"}, {"type": "delete_post", "user": "a", "post": 0, "ts": now + 1}][
        ::order
    ]:
        pipeline.send([event])
    assert pipeline.served()["hashtag_stats:trend"]["x"] == pytest.approx(0.75, abs=1e-3)
    monkeypatch.setattr(clock, "now", lambda: int(now * 1e6) + clock.DAY)
    pipeline.cluster.each("advance", clock.now())
    assert pipeline.served()["hashtag_stats:trend"]["x"] == pytest.approx(0.375, abs=1e-3)


@pytest.mark.parametrize("days", [2, 7, 40])
def test_a_steady_tag_has_no_rise_however_young_the_home(days):
    now, hours = time.time(), range(24 * days)
    steady = [{"user": "a", "post": hour, "tags": "steady", "ts": now - (hour + 0.5) * 3600} for hour in hours]
    burst = [{"user": "b", "post": n, "tags": "burst", "ts": now} for n in range(27)]
    rise = LocalPipeline(3).send(steady + burst).served()["hashtag_stats:rise"]
    assert rise == pytest.approx({"steady": 1, "burst": 10}, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_post_with_thirty_tags_gives_the_same_pairs_in_any_order(seed, tmp_path):
    tags = [f"t{n}" for n in np.random.default_rng(seed).permutation(30)]
    LocalPipeline(shards=seed + 1).send([{"user": "a", "tags": tags}]).cluster.each(write_pairs, tmp_path)
    pairs, keys = pl.read_parquet(tmp_path / "pairs-*"), sorted(column_keys(pl.Series(tags), SEED))
    assert len(pairs) == 435
    assert sorted(pairs.rows()) == [(*pair, 1) for pair in combinations(keys, 2)]


def test_a_post_with_very_many_tags_counts_but_adds_no_pairs():
    crowded = {"user": "a", "tags": [f"t{n}" for n in range(MAX_PAIRED_TAGS + 1)]}
    served = LocalPipeline().send([crowded, {"user": "a", "tags": "t0 t1"}]).served()
    assert (served["hashtag_stats:posts"]["t0"], served["hashtag_stats:related"]["t0"]) == (2, ["t1"])


def test_a_small_epoch_at_a_hub_touches_few_rows_until_the_stream_is_idle():
    fans = 4000
    labels = [{"user": f"fan{n}", "gender": "fm"[n % 2]} for n in range(fans // 2)]
    pipeline = LocalPipeline(2).send([*labels, *(follow(f"fan{n}", "hub") for n in range(fans))])
    pipeline.settled()
    pipeline.send([event for n in range(10) for event in ({"user": n, "gender": "f"}, follow(n, "hub"))])
    assert max(each.dirty_rows for each in pipeline.cluster.each("waiting")) <= 11
    assert pipeline.settled()["user_propagation:female"]["fan3999"] == pytest.approx(1010 / 2010, abs=0.001)


def test_scores_do_not_drift_however_often_they_change():
    pipeline = LocalPipeline().send([{"user": "a", "gender": "f"}, {"user": "b", "gender": "m"}])
    pipeline.send([follow("a", "x"), follow("x", "y"), follow("y", "b"), follow("x", "z")])
    before = pipeline.settled()["user_propagation:female"]
    for n in range(100):
        pipeline.send([follow("z", "b") | {"type": ("follow", "unfollow")[n % 2]}])
    pipeline.cluster.each("republish")
    np.testing.assert_equal(pipeline.settled()["user_propagation:female"], before)
