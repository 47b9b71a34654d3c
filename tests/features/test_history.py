import random
from datetime import UTC, datetime

import polars as pl
import pytest

from kinflow_features.history.part_file import STAMP
from kinflow_features.history.replay import Replay
from kinflow_features.history.upkeep import expire, has_expired
from kinflow_features.options import FeatureOptions
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import USER_GRAPH
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from support.histories import random_history
from support.local import SEED, decode_messages
from support.publishing import PublishingPipeline, assert_history_ends_as_store, past_values
from support.servers import wait_until


def follows(followee, *followers, type="follow", **more):
    return [{"type": type, "follower": follower, "followee": followee, **more} for follower in followers]


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*events, **options):
        started.append(PublishingPipeline(tmp_path / "feast", *events, **options))
        return started[-1]

    yield start
    for pipeline in started:
        pipeline.publisher.stop()


def test_a_training_set_holds_what_was_served_then_and_nothing_later(start):
    pipeline, before = start(), datetime.now(UTC)
    five = pipeline.publish(follows("star", *"abcde"), recorded=True)
    six = pipeline.publish(follows("star", "f"), recorded=True)
    gone = pipeline.publish(follows("star", *"abcdef", type="unfollow"), recorded=True)

    folder, history = pipeline.repository.folder, pipeline.repository.history
    assert past_values(folder, "user_graph:followers", "star", before, five, six, gone) == [None, 5, 6, None]
    assert past_values(folder, "user_graph:followers", "nobody", gone) == [None]
    assert [len(pl.read_parquet(part)) for part in history.parts(USER_GRAPH)] == [6, 2, 7]


def test_a_change_is_recorded_at_once_and_the_next_ones_wait_for_the_cadence(start):
    pipeline = start(follows("star", "a"))
    wait_until(lambda: pipeline.repository.history.parts(USER_GRAPH))
    for follower in "bcd":
        pipeline.publish(follows("star", follower))
    assert len(pipeline.repository.history.parts(USER_GRAPH)) == 1

    pipeline.publish(recorded=True)
    stars = pl.read_parquet(pipeline.repository.history.parts(USER_GRAPH)).filter(user_id="star")
    assert stars["followers"].to_list() == [1, 4]


def test_it_can_be_turned_off(start):
    pipeline = start(every_seconds=0)
    pipeline.publish(follows("star", "a"), recorded=True)
    assert not pipeline.repository.history.parts(USER_GRAPH)


def test_after_a_crash_it_comes_to_end_as_the_store_does(start, redis_server):
    events = random_history(random.Random(3), 900, users=60)
    pipeline = start(events[:300], redis_url=redis_server.url)
    pipeline.publish([{"user": "u1", "post": "once", "tags": ["fleeting"]}], recorded=True)
    pipeline.publish([*events[300:600], {"type": "delete_post", "user": "u1", "post": "once"}])
    pipeline.publisher.stop()

    pipeline = start(events[:600], redis_url=redis_server.url, shards=3)  # a snapshot has forgotten the tag
    pipeline.publish(events[600:], recorded=True)
    assert_history_ends_as_store(pipeline.repository)


def test_expiry_keeps_each_last_row_and_hides_earlier_times(start):
    pipeline = start()
    first = pipeline.publish(follows("star", "a", "b") + follows("quiet", "c"), recorded=True)
    second = pipeline.publish(follows("star", "a", type="unfollow"), recorded=True)
    cutoff = clock.now()
    third = pipeline.publish(follows("star", "d", "e"), recorded=True)
    folder, history = pipeline.repository.folder, pipeline.repository.history

    expire(history, cutoff)
    assert not has_expired(history, cutoff)
    assert past_values(folder, "user_graph:followers", "star", first, second, third) == [None, 1, 3]
    assert past_values(folder, "user_graph:followers", "quiet", first, third) == [None, 1]
    assert sorted(pl.read_parquet(history.parts(USER_GRAPH)[0])["user_id"]) == ["b", "c", "quiet", "star"]
    expire(history, clock.now())
    assert len(history.parts(USER_GRAPH)) == 1
    assert_history_ends_as_store(pipeline.repository)


def replayed(folder, events, period=clock.DAY):
    repository, replay = Repository(folder / "feast", "kinflow", None), Replay(period, SEED, folder)
    repository.prepare()
    replay.sort([decode_messages(events[::2]).events, decode_messages(events[1::2]).events])
    return replay.record(repository.history, FeatureOptions()), repository


def test_a_replay_records_each_day_from_the_events_before_its_end(tmp_path):
    events = follows("star", "c", ts="2024-05-03T00:00") + follows("star", "a", type="unfollow", ts="2024-05-05T09:00")
    events += follows("star", "a", "b", "leaver", ts="2024-05-01T23:59") + follows("star", "undated")
    events += [{"user": "b", "gender": "f", "ts": "2024-05-03T08:00"}, {"type": "erase", "user": "leaver"}]
    events += [{"user": "b", "tags": ["sun"], "ts": "2024-05-01T00:00"}]
    days, repository = replayed(tmp_path, events)

    times = ["2024-05-01 23:59", "2024-05-02 00:00", "2024-05-03 12:00", "2024-05-04 00:00", "2024-05-06 00:00"]
    assert days == 3
    assert past_values(repository.folder, "user_graph:followers", "star", *times) == [None, 3, 3, 4, 3]
    assert past_values(repository.folder, "user_propagation:female", "star", *times) == [None, None, None, 1, 1]
    assert past_values(repository.folder, "hashtag_stats:trend", "sun", *times[1::2]) == [0.5, 0.125]
    assert pl.read_parquet(repository.history.parts(USER_GRAPH))[STAMP.name].n_unique() == 3


def test_a_replay_needs_times(tmp_path):
    with pytest.raises(KinflowError, match="No event has a `ts`"):
        replayed(tmp_path, follows("star", "a", "b"))


def test_a_row_that_goes_while_it_waits_to_be_recorded_leaves_the_store(start):
    pipeline = start(every_seconds=0)
    pipeline.publish([{"user": "a", "gender": "f"}])
    pipeline.publisher.stop()
    pipeline.send([{"type": "unlabel", "user": "a"}]).cluster.spread(exact=True)
    pipeline.cluster.each("begin_recording")
    updates = []
    while any(recalled := pipeline.cluster.each("recall", 10)):
        updates += [each.for_store for each in recalled if each and each.for_store]
    updates += [update for drained in pipeline.cluster.each("drain", 10) for update in drained]
    assert {u.view for u in updates if "a" in u.removed.to_pylist()} >= {"user_propagation", "user_demographics"}
