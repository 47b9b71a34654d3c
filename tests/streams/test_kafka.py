import json
import os

import pytest

from kinflow_streams.decoding.decoder import decode
from kinflow_streams.errors import KafkaUnavailableError, OffsetGapError
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_topics import KafkaTopics
from support.servers import KafkaCluster, free_port, wait_until


def follows(count):
    return [{"follower": "a", "followee": n} for n in range(count)]


def drain(kafka, topic, offsets=None, share=(0, 1), **options):
    source = KafkaTopics(
        KafkaOptions(kafka.servers, [topic], api_version=kafka.api_version, **options), offsets or {}, *share
    )
    decoded, reached = [], dict(offsets or {})

    def is_drained():
        chunks, moved = source.read()
        decoded.extend(decode(chunk, 1, {}) for chunk in chunks)
        reached.update(moved)
        return source.is_at_end()

    try:
        wait_until(is_drained)
        source.show_progress(reached, wait=True)
    finally:
        source.close()
    return decoded, reached


def followees(decoded):
    return [int(other) for part in decoded for other in part.events["other"]]


def test_every_codec_is_read(kafka):
    topic = kafka.topic()
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        kafka.send(topic, follows(50), **{"compression.type": codec})
    assert followees(drain(kafka, topic)[0]) == list(range(50)) * 5


def test_it_starts_at_the_journals_offset_and_the_group_follows(kafka):
    from confluent_kafka import Consumer, TopicPartition

    topic = kafka.topic()
    kafka.send(topic, follows(10))
    decoded, offsets = drain(kafka, topic, {f"kafka:{topic}/0": 7})
    assert followees(decoded) == [7, 8, 9]
    assert offsets[f"kafka:{topic}/0"] == 10
    group = Consumer({"bootstrap.servers": kafka.servers, "group.id": "kinflow"})
    assert group.committed([TopicPartition(topic, 0)], timeout=10)[0].offset == 10
    group.close()


def test_record_time_fixed_type_and_dead_letters(kafka):
    topic, producer = kafka.topic(), kafka.producer()
    producer.produce(topic, json.dumps(follows(1)[0]), partition=0, timestamp=1_700_000_000_123)
    producer.produce(topic, None, partition=0)
    producer.flush()
    (decoded,), _ = drain(kafka, topic, mappings=[SourceMapping(topic, type="unfollow")])
    assert decoded.events["live", "ts"].rows() == [(False, 1_700_000_000_123_000)]
    assert decoded.dead_letters["source", "position"].rows() == [(f"kafka:{topic}/0", 1)]


def test_readers_share_the_partitions(kafka):
    topic = kafka.topic()
    kafka.send(topic, follows(1))
    partitions = kafka.producer().list_topics(topic, timeout=10).topics[topic].partitions
    for partition in partitions:
        kafka.send(topic, [{"follower": "a", "followee": partition + 1}], partition)
    shares = [followees(drain(kafka, topic, share=(n, 3))[0]) for n in range(3)]
    assert sorted(followee for share in shares for followee in share) == list(range(len(partitions) + 1))


def test_a_gap_stops_it_until_accepted(kafka):
    topic = kafka.topic()
    kafka.send(topic, follows(3))
    with pytest.raises(OffsetGapError, match=r"0 to 3.*at 30.*--accept-gap"):
        drain(kafka, topic, {f"kafka:{topic}/0": 30})
    assert followees(drain(kafka, topic, {f"kafka:{topic}/0": 30}, accept_gap=True)[0]) == [0, 1, 2]


@pytest.mark.parametrize("api_version", [None, "2.3"])
def test_a_wrong_address_is_named(api_version):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(KafkaUnavailableError, match=address):
        KafkaTopics(KafkaOptions(address, ["t"], api_version=api_version, timeout_seconds=0.5), {})


def test_an_outage_is_told_after_a_quiet_spell():
    if os.environ.get("KINFLOW_TEST_KAFKA"):
        pytest.skip("only the test cluster can be stopped")
    cluster = KafkaCluster()
    cluster.send("t", follows(1))
    source = KafkaTopics(KafkaOptions(cluster.servers, ["t"], api_version=cluster.api_version, timeout_seconds=1), {})
    wait_until(lambda: source.read()[0])
    assert source.outage() is None
    del cluster  # it lives as long as its client
    assert "Check the address and the broker" in wait_until(lambda: not source.read()[0] and source.outage())
    source.close()
