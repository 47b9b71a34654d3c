import json
from pathlib import Path

import pytest

from kinflow_streams.errors import OffsetGapError
from kinflow_streams.journal.compaction import winning_events
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.file_request import FileRequest, Replay
from kinflow_streams.sources.kafka_connection import KafkaConnection
from support.servers import wait_until
from support.sources import drain, ingest, stored_events, subscribed, take

NOON = 1_700_000_000_000  # milliseconds


def follows(count):
    return [{"follower": "a", "followee": n} for n in range(count)]


def followees(events):
    return [int(other) for other in events["other"]]


def send_at(kafka, topic, timed):
    producer = kafka.producer()
    for millis, message in timed:
        producer.produce(topic, message and json.dumps(message), partition=0, timestamp=millis)
    assert producer.flush(30) == 0


def test_every_codec_is_read(kafka, journal):
    topic = kafka.topic()
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        kafka.send(topic, follows(50), **{"compression.type": codec})
    assert followees(drain(kafka, topic, journal)) == list(range(50)) * 5


def test_it_starts_at_the_journals_offset_and_the_group_follows(kafka, journal):
    from confluent_kafka import Consumer, TopicPartition

    topic = kafka.topic()
    kafka.send(topic, follows(10))
    journal.commit([], [], {f"kafka:{topic}/0": 7}, 0)
    with subscribed(kafka, topic, journal) as source:
        wait_until(lambda: take(source, journal) == 3)
        source.show_progress(journal.progress.positions, wait=True)
    assert followees(stored_events(journal)) == [7, 8, 9]
    group = Consumer({"bootstrap.servers": kafka.servers, "group.id": "kinflow"})
    assert group.committed([TopicPartition(topic, 0)], timeout=10)[0].offset == 10
    group.close()


def test_a_replayed_message_keeps_its_record_time_type_and_identity(kafka, journal):
    topic = kafka.topic()
    send_at(kafka, topic, [(NOON, None), (NOON + 123, {"by": {"id": "a"}, "author": "b"})])
    assert drain(kafka, topic, journal, mappings=[SourceMapping(topic, type="like")]).is_empty()
    mapped = SourceMapping("test-*", fields={"user": "by.id"})
    tally = ingest(journal, FileRequest([], mappings=[mapped], replay=Replay(str(journal.folder)))).tally
    assert (tally.types, tally.rejected) == ({"like": 1}, 1)
    journal.commit([], [], {f"kafka:{topic}/0": 0}, 0)
    replayed, direct = drain(kafka, topic, journal, mappings=[mapped, SourceMapping(topic, type="like")]).to_dicts()
    assert replayed == direct
    assert replayed["ts"] == (NOON + 123) * 1000


def test_readers_share_the_partitions(kafka, journal):
    topic = kafka.topic()
    kafka.send(topic, follows(1))
    partitions = kafka.producer().list_topics(topic, timeout=10).topics[topic].partitions
    for partition in partitions:
        kafka.send(topic, [{"follower": "a", "followee": partition + 1}], partition)
    counts = [len(drain(kafka, topic, journal, share=(n, 3))) for n in range(3)]
    assert 0 < counts[0] < counts[-1]
    assert sorted(followees(stored_events(journal))) == list(range(len(partitions) + 1))


def test_it_starts_at_a_time_and_offsets_win_after_that(kafka, journal):
    topic = kafka.topic()
    send_at(kafka, topic, [(NOON + n, event) for n, event in enumerate(follows(300))])
    assert followees(drain(kafka, topic, journal, start=(NOON + 120) * 1000)) == list(range(120, 300))
    send_at(kafka, topic, [(NOON + 300, follows(301)[-1])])
    assert followees(drain(kafka, topic, journal, start=(NOON + 999) * 1000)) == list(range(120, 301))
    with pytest.raises(OffsetGapError, match="cannot go back"):
        drain(kafka, topic, journal, start=NOON * 1000)


def test_a_broker_that_can_search_by_time_is_believed(kafka, journal, monkeypatch):
    topic = kafka.topic()
    send_at(kafka, topic, [(NOON + 5, event) for event in follows(3)])
    monkeypatch.setattr(KafkaConnection, "offset_at", lambda _, at, millis: {(0, NOON): 2}.get((at.partition, millis)))
    assert followees(drain(kafka, topic, journal, start=NOON * 1000)) == [2]


@pytest.mark.parametrize(("deleted", "start", "read"), [(2, 3, [3, 4]), (2, 9, []), (2, 2, None), (5, 9, None)])
def test_a_start_that_retention_may_have_passed_is_refused(kafka, journal, deleted, start, read):
    topic = kafka.create_topic(kafka.topic())
    for n, event in enumerate(follows(5)):
        send_at(kafka, topic, [(NOON + n, event)])
    kafka.delete_records(topic, 0, deleted)
    if read is None:
        with pytest.raises(OffsetGapError, match=r"before 2023-11-14T22:13:20Z.*--accept-gap"):
            drain(kafka, topic, journal, start=(NOON + start) * 1000)
    events = drain(kafka, topic, journal, start=(NOON + start) * 1000, accept_gap=read is None)
    assert followees(events) == (list(range(deleted, 5)) if read is None else read)


@pytest.mark.parametrize("dump_first", [True, False])
@pytest.mark.parametrize("has_times", [True, False], ids=["overlapping", "meeting"])
def test_a_dump_and_a_topic_have_no_gap_and_no_double(kafka, journal, dump_first, has_times):
    """Without ids, events that carry `ts` may be in both. Those that do not must be cut at one time."""
    like, post = {"type": "like", "user": "a", "author": "b"}, {"user": "a", "text": "#Sea", "tags": ["x", "y"]}
    timed = [(NOON + n, event | ({"ts": NOON + n} if has_times else {})) for n in range(6) for event in (like, post)]
    timed.append((NOON + 6, {"type": "unfollow", "follower": "a", "followee": "b"}))
    send_at(kafka, topic := kafka.create_topic(kafka.topic()), timed)
    times = [f"2023-11-14 22:13:20.00{n}" if has_times else "" for n in range(4)]
    rows = [f"like,a,b,,,{ts},,\npost,a,,#Sea,y x,{ts},,\n" for ts in times]
    Path("dump.csv").write_text("type,user,author,text,tags,ts,follower,followee\nfollow,,,,,,a,b\n" + "".join(rows))
    steps = [
        lambda: ingest(journal, FileRequest(["dump.csv"], as_of=(NOON + 4) * 1000)),
        lambda: drain(kafka, topic, journal, start=(NOON + (2 if has_times else 4)) * 1000),
    ]
    for step in steps if dump_first else steps[::-1]:
        step()
    (winners,) = winning_events(journal.parts(), journal.header.seed)
    assert sorted(winners["kind", "live"].rows()) == [(0, False)] + [(3, True)] * 6 + [(4, True)] * 6
