"""Any history, cut into any batches, over any number of shards, must serve what the naive twin computes."""

from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinflow_features.scores.propagation import Propagation
from support.histories import batched_histories
from support.local import LocalPipeline
from support.naive import assert_serves

shard_counts = st.integers(1, 4)


@given(batched_histories(), shard_counts, st.data())
def test_every_type_of_event(batches, shards, data):
    pipeline = LocalPipeline(shards)
    for batch in batches:
        pipeline.send(batch, spread=data.draw(st.booleans()))
        if data.draw(st.booleans()):
            pipeline.served()
    assert_serves(pipeline.settled(), list(chain(*batches)))


@given(
    batched_histories(types=("follow", "unfollow", "label", "unlabel", "opt_out", "opt_in")),
    shard_counts,
    st.lists(st.floats(0, 1), min_size=1, max_size=5).map(tuple),
)
def test_propagation_is_close_while_events_flow_and_closer_once_idle(batches, shards, keep):
    pipeline, events = LocalPipeline(shards, propagation=Propagation(keep)), []
    for batch in batches:
        events += batch
        assert_serves(pipeline.send(batch).served(), events, 0.02, keep)
    assert_serves(pipeline.settled(), events, 0.001, keep)


@given(batched_histories(types=("post", "delete_post", "erase")), shard_counts)
def test_co_occurrence_is_exact_after_every_epoch(batches, shards):
    pipeline, events = LocalPipeline(shards), []
    for batch in batches:
        events += batch
        assert_serves(pipeline.send(batch).served(), events)


@pytest.mark.parametrize("shards", [1, 3])
def test_small_changes_that_all_go_one_way_add_up_to_a_new_score(shards):
    """The hub is three links from every label, so only its last sums change, each time by less than it has room for."""

    def follow(follower, followee):
        return {"type": "follow", "follower": follower, "followee": followee, "ts": 1_700_000_000}

    events = [
        {"type": "label", "user": f"{gender}{n}", "gender": gender, "ts": 1_700_000_000}
        for gender in ("female", "male")
        for n in range(20)
    ]
    for n in range(12):
        events += [follow("hub", f"near{n}"), follow(f"near{n}", f"far{n}")]
        events += [follow(f"far{n}", f"female{each}") for each in range(20)]
    pipeline = LocalPipeline(shards).send(events)
    for n in range(36):
        events.append(follow(f"far{n % 12}", f"male{n // 12}"))
        assert_serves(pipeline.send(events[-1:]).served(), events, 0.02)
    assert_serves(pipeline.settled(), events, 0.001)
