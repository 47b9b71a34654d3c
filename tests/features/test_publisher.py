import pytest

from kinflow_features.serving.views import USER_GRAPH
from support.local import LocalPipeline
from support.publishing import PublishingPipeline, stored_rows
from support.servers import wait_until

FOLLOWS = [{"follower": n, "followee": n + 1} for n in range(200)]


@pytest.fixture
def pipeline(tmp_path, redis_server):
    pipeline = PublishingPipeline(tmp_path / "feast", FOLLOWS[:100], redis_server.url, shards=3)
    pipeline.publish()
    yield pipeline
    pipeline.publisher.stop()


def test_an_emptied_store_is_refilled_with_no_new_event(pipeline, redis_server):
    redis_server.client.flushall()
    wait_until(lambda: len(stored_rows(pipeline.repository, USER_GRAPH)) == 101)


def test_a_store_that_went_back_to_a_dump_is_repaired(pipeline, redis_server):
    redis_server.client.save()
    pipeline.publish([*FOLLOWS[100:], {"type": "erase", "user": 0}])
    redis_server.stop()
    pipeline.send([{"follower": "x", "followee": "y"}]).publisher.notify()
    redis_server.start()
    pipeline.publish()
    assert set(stored_rows(pipeline.repository, USER_GRAPH)["user_id"]) == {*map(str, range(1, 201)), "x", "y"}


def test_an_erased_user_does_not_wait_behind_other_dirty_rows():
    pipeline = LocalPipeline().send(FOLLOWS).send([{"type": "erase", "user": 150}])
    (updates,) = pipeline.cluster.each("drain", 1)
    assert {update.view for update in updates if "150" in update.removed.to_pylist()} >= {"user_graph", "user_paradox"}


def test_a_refill_removes_erased_users_even_in_a_backlog():
    """After a crash the store may still hold them, and a backlog leaves stale rows waiting."""
    pipeline = LocalPipeline().send([*FOLLOWS, {"type": "erase", "user": 150}])
    pipeline.cluster.each("note_loaded", False)
    pipeline.cluster.each("republish")
    (updates,) = pipeline.cluster.each("drain", 1)
    removing = {update.view for update in updates if "150" in update.removed.to_pylist()}
    assert removing >= {"user_graph", "user_propagation", "user_demographics"}


def test_a_drain_is_bounded_however_many_rows_are_dirty():
    """So memory stays flat while a million users are published."""
    pipeline = LocalPipeline().send(FOLLOWS)
    sizes = [
        sum(len(u.rows) for u in pipeline.cluster.each("drain", 50)[0] if u.view == "user_graph") for _ in range(6)
    ]
    assert sizes == [50, 50, 50, 50, 1, 0]


def test_a_backlog_holds_up_neither_a_refill_nor_stale_rows(pipeline, redis_server):
    pipeline.publisher.yield_to_backlog = True
    redis_server.client.flushall()
    wait_until(lambda: len(stored_rows(pipeline.repository, USER_GRAPH)) == 101)
    pipeline.publish()
    pipeline.cluster.each("republish")
    wait_until(
        lambda: pipeline.publisher.notify() or not any(each.stale_rows for each in pipeline.cluster.each("waiting"))
    )


def test_changes_wait_as_one_mark_a_row_while_the_store_is_away(pipeline, redis_server):
    redis_server.stop()
    for n in range(30):
        pipeline.send([{"follower": 0, "followee": m, "type": ("unfollow", "follow")[n % 2]} for m in range(1, 50)])
        pipeline.publisher.notify()
    wait_until(lambda: pipeline.publisher.is_store_away)
    assert sum(each.dirty_rows for each in pipeline.cluster.each("waiting")) <= 50
    redis_server.start()
    pipeline.publish()
    assert stored_rows(pipeline.repository, USER_GRAPH).row(0) == ("0", 0, 49)
