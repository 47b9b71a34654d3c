"""Any history, cut into any batches, over any number of shards, must serve what the naive twin computes."""

from itertools import chain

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
