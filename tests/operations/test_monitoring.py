"""The parts of monitoring that need no pipeline."""

import json
import logging
import time
from contextlib import closing
from unittest import mock

import numpy as np
import pytest

from kinflow import retraining
from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.logs import failure_line, log_to_terminal
from kinflow.monitoring.causes import CAUSE_LABELS, cause_label
from kinflow.monitoring.drift import compared
from kinflow.monitoring.gauges import Freshness, Stall
from kinflow.monitoring.pulse import Pulse, write_pulse
from kinflow.settings import Settings
from kinflow.settings.http import HttpSettings
from kinflow_features.options import FeatureOptions
from kinflow_features.scores.propagation import Propagation
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.hosts import InProcess
from kinflow_streams import clock, stopwatch
from kinflow_streams.journal.records import Commit, Segment
from kinflow_streams.sources import kafka_session
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_topics import KafkaTopics
from kinflow_training.job import TooLittleDataError
from support.http import call, in_thread
from support.servers import wait_until

TOKEN = "a-token-of-some-length"


@pytest.fixture
def served(tmp_path):
    (home := Home(tmp_path)).create()
    with in_thread(create_app(home, HttpSettings(view_tokens=[{"token": TOKEN, "views": ["hashtag_stats"]}]))) as url:
        yield home, url


def scrape(url):
    return call(url, "/metrics", Authorization=f"Bearer {TOKEN}").body.decode()


def test_a_pipeline_that_is_gone_leaves_no_figures_that_pass_for_current(served):
    home, url = served
    assert call(url, "/metrics").status == 401
    assert call(url, "/live") == (503, {"status": "stopped"}) and "kinflow_pipeline_up 0" in scrape(url)

    write_pulse(home, Pulse(clock.now(), patience_seconds=600, lag={"a.b/7": 12}))
    assert call(url, "/live").status == 200 and 'kinflow_lag_records{partition="7",topic="a.b"} 12' in scrape(url)

    write_pulse(home, Pulse(clock.now() - clock.HOUR, patience_seconds=600, unpurged_since=clock.now() - clock.DAY))
    assert call(url, "/live") == (503, {"status": "hung"})
    assert "kinflow_pipeline_up 0" in scrape(url) and "kinflow_freshness_seconds" not in scrape(url)
    assert "kinflow_unpurged_erasure_age_seconds 864" in scrape(url)

    (home.folder / "pulse.json").write_text('{"at":')
    assert "kinflow_pipeline_up 0" in scrape(url)


def test_a_job_counts_as_failed_until_it_next_ends_well(served, monkeypatch):
    home, url = served
    monkeypatch.setattr(retraining, "with_job", job := mock.Mock())
    for error, failed in ((MemoryError(), 1), (TooLittleDataError(), 0), (OSError(), 1)):
        job.side_effect = error
        with pytest.raises(type(error)):
            retraining.retrain(home, Settings(), "hashtags")
        assert f'kinflow_job_failed{{name="hashtags"}} {failed}' in scrape(url)
    job.side_effect = None
    retraining.retrain(home, Settings(), "hashtags")
    assert 'kinflow_job_failed{name="hashtags"} 0' in scrape(url)


def test_a_long_replay_is_no_stall_but_a_stuck_publisher_is(monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(stopwatch, "ended_at", {})
    cluster, stall = Cluster(InProcess(), 1, FeatureOptions(Propagation.constant(0.2, 3), clock.DAY, 0.05), 0), Stall()
    monkeypatch.setattr(cluster, "_exchange", lambda *_: [])
    for _ in range(3):
        now[0] += 500
        assert stall.seconds(is_store_away=False) == pytest.approx(500)
        cluster.apply([], [])
    with stopwatch.timed("publish"):
        now[0] += 900
        stall.beat()
        assert stall.seconds(is_store_away=False) == pytest.approx(900)
        assert stall.seconds(is_store_away=True) == 0


def test_freshness_follows_the_oldest_unpublished_commit_of_events(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: 0)
    freshness, events = Freshness(), [Segment("", 1)]
    tail = [Commit(0, at * clock.SECOND, parts, [], {}, 0) for at, parts in ((10, []), (20, events), (30, events))]
    monkeypatch.setattr(clock, "now", lambda: 100 * clock.SECOND)
    for commits, published_until, age in ((tail, 0, 80), ([], 15, 80), (tail, 25, 70), (tail, 0, 70), (tail, 35, 0)):
        freshness.update(commits, published_until * clock.SECOND)
        assert freshness.seconds == age


def test_lag_falls_as_a_partition_is_read(kafka, monkeypatch):
    for limit in ("_MOST_RECORDS", "_MOST_BATCHES"):
        monkeypatch.setattr(kafka_session, limit, 1)
    topic, lags = kafka.topic(), []
    for _ in range(3):
        kafka.send(topic, [b"{}"] * 10, partition=1, **{"linger.ms": 1000})
    with closing(KafkaTopics(KafkaOptions(kafka.servers, [topic], api_version=kafka.api_version), {})) as topics:
        for _ in range(3):
            wait_until(lambda: topics.read()[0])
            lags.append((topics.lag[f"{topic}/0"], topics.lag[f"{topic}/1"]))
    assert lags == [(0, 20), (0, 10), (0, 0)]


def test_drift_ignores_chance_notices_a_shift_and_comes_to_accept_it():
    rng, sample, drifts = np.random.default_rng(0), None, []
    for hour in range(24 * 8):
        scores = rng.beta(2, 2, 200) if hour < 48 else rng.beta(4, 2, 200)
        sample = compared(scores, sample, hour * clock.HOUR)
        drifts.append(sample.drift)
    assert max(drifts[2:48] + drifts[-24:]) < 0.25 < min(drifts[48:52])


def test_causes_become_a_fixed_set_of_labels():
    causes = [
        "not a JSON event: Expected `str`, got `object` - at `$.type`",
        "the post is over the limit of 1,000 tags",
        "there is no `type`, and no `follower`, `gender`, `age`, `tags` or `text` to tell it by",
        "`ts` is more than a day in the future",
        "`ts` is neither ISO 8601 nor an epoch number",
        "`gender` is a bare number or flag",
        "`followee` is missing",
        "`age` is not a whole number from 1 to 120",
        "alice",
    ]
    assert tuple(map(cause_label, causes)) == CAUSE_LABELS


def test_json_logs_keep_a_message_on_one_line(capsys):
    log_to_terminal("json")
    try:
        logging.getLogger("kinflow.test").info('a "line"\nand %s', "another")
        logging.getLogger("some.library").error("it broke", exc_info=ValueError("why"))
        last = json.loads(failure_line(OSError("100% full")))
    finally:
        log_to_terminal()
    own, foreign = map(json.loads, capsys.readouterr().err.splitlines())
    assert (own["level"], own["message"]) == ("info", 'a "line"\nand another')
    assert (foreign["logger"], foreign["exception"]) == ("some.library", "ValueError: why")
    assert (last["level"], last["message"]) == ("error", "100% full")
    assert failure_line(OSError("100% full")) == "Error: 100% full"
