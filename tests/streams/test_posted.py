import msgspec

from kinflow_streams.sources import posted
from kinflow_streams.sources.posted_batch import Batch, Post


def test_the_positions_remember_the_last_requests_and_stop_growing(monkeypatch):
    monkeypatch.setattr(posted, "REMEMBERED", 6)
    positions, batches = {}, iter(range(1000, 2000))

    def counts(source, key):
        batch = Batch(next(batches), [Post([b'{"follower": 1, "followee": 2}'], 1, key)])
        decoded, moved, _ = source.read(msgspec.msgpack.encode(batch))
        positions.update(moved)
        return decoded.tally.events

    source = posted.PostedEvents(positions, 1, {})
    assert [counts(source, key) for key in (*range(10), 9, 0)] == [1] * 10 + [0, 1]
    assert len(positions) == 6 + 1
    assert [counts(posted.PostedEvents(positions, 1, {}), key) for key in (9, 0, 1)] == [0, 0, 1]
