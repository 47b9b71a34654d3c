"""Where the test cluster cannot stage a fault, its real answers are changed as they reach kafka-python."""

import socket
import struct
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka.cluster import ClusterMetadata
from kafka.consumer.fetcher import Fetcher
from kafka.protocol.broker_version_data import BROKER_API_VERSIONS
from kafka.record.default_records import DefaultRecordBatch

from kinflow_streams.background import in_background
from kinflow_streams.errors import KafkaUnavailableError, OffsetGapError
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_topics import KafkaTopics
from support.servers import KafkaCluster, free_port, wait_until
from support.sources import drain, stored_events, subscribed, take

METADATA = 3


def follows(*followees):
    return [{"follower": "a", "followee": followee} for followee in followees]


def followees(journal):
    return sorted(map(int, stored_events(journal)["other"]))


def test_added_partitions_are_read_from_their_start(kafka, journal, monkeypatch):
    topic, shown, update = kafka.create_topic(kafka.topic(), 3), [1], ClusterMetadata.update_metadata

    def with_fewer(cluster, response):
        for described in response.topics:
            described.partitions = described.partitions[: shown[0]]
        return update(cluster, response)

    monkeypatch.setattr(ClusterMetadata, "update_metadata", with_fewer)
    for partition in range(3):
        kafka.send(topic, follows(partition), partition)
    with subscribed(kafka, topic, journal, timeout_seconds=1, outlasts_outages=True) as source:
        wait_until(lambda: take(source, journal) == 1)
        shown[0] = 2
        wait_until(lambda: take(source, journal) == 2)
    shown[0] = 3
    kafka.delete_records(topic, 2, 1)
    with pytest.raises(OffsetGapError, match=r"Partition 2 .* deleted before"):
        drain(kafka, topic, journal)
    assert followees(journal) == [0, 1]


def test_a_moving_leader_is_followed(kafka, journal):
    topic = kafka.create_topic(kafka.topic())
    with subscribed(kafka, topic, journal) as source:
        for broker in kafka.BROKERS:
            kafka.move_leader(topic, 0, broker)
            kafka.send(topic, follows(broker))
            wait_until(lambda broker=broker: take(source, journal) == broker)
    assert followees(journal) == [1, 2, 3]


def test_what_was_read_and_not_committed_is_read_again(kafka, journal):
    topic = kafka.topic()
    kafka.send(topic, follows(1))
    with subscribed(kafka, topic, journal) as stalled:
        wait_until(lambda: take(stalled, journal))
        kafka.send(topic, follows(2))
        wait_until(lambda: stalled.read()[0])
        stalled.show_progress({f"kafka:{topic}/0": 2}, wait=True)  # even the group is ahead of the journal
        kafka.send(topic, follows(3))
        drain(kafka, topic, journal)
    assert (followees(journal), journal.progress.events) == ([1, 2, 3], 3)


@pytest.mark.parametrize("while_running", [False, True])
def test_deleted_records_stop_it_until_accepted(kafka, journal, while_running):
    topic = kafka.create_topic(kafka.topic())
    kafka.send(topic, follows(*range(30)))
    drain(kafka, topic, journal)
    with subscribed(kafka, topic, journal, outlasts_outages=False) as running:
        kafka.send(topic, follows(*range(30, 100)))
        kafka.send(topic, follows(100))
        kafka.delete_records(topic, 0, 100)
        with pytest.raises(OffsetGapError, match=r"100 to 101.*at 30.*deleted.*--accept-gap"):
            wait_until(lambda: take(running, journal) > 30) if while_running else drain(kafka, topic, journal)
    drain(kafka, topic, journal, accept_gap=True)
    assert followees(journal) == [*range(30), 100]


@pytest.mark.parametrize(("has_ids", "anew"), [(False, [10]), (True, [10, 11, 12])], ids=["shorter", "outgrown"])
def test_a_recreated_topic_stops_it_until_accepted(kafka, journal, monkeypatch, has_ids, anew):
    if has_ids:
        monkeypatch.setitem(BROKER_API_VERSIONS[2, 3], METADATA, (0, 12))
    topic = kafka.create_topic(kafka.topic())
    kafka.send(topic, follows(1, 2))
    drain(kafka, topic, journal)
    kafka.delete_topic(topic)
    kafka.send(kafka.create_topic(topic), follows(*anew))
    with pytest.raises(OffsetGapError, match=r"at 2.*recreated.*--accept-gap"):
        drain(kafka, topic, journal)
    drain(kafka, topic, journal, accept_gap=True)
    drain(kafka, topic, journal)
    assert followees(journal) == [1, 2, *anew]


def test_aborted_records_do_not_count_and_lag_reaches_zero(kafka, journal, monkeypatch):
    topic = kafka.topic()
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions()
    for numbers, end in [([1, 2], "commit"), ([8, 9], "abort"), ([3], "commit")]:
        producer.begin_transaction()
        for number in numbers:
            producer.produce(topic, f'{{"follower": "a", "followee": {number}}}', partition=0)
        producer.flush()
        getattr(producer, f"{end}_transaction")()
    parse, is_whole = Fetcher._parse_fetched_data, DefaultRecordBatch.validate_crc

    def listing_the_abort(fetcher, fetch):
        if (records := fetch.partition_data.records) and fetch.fetched_offset <= 5:
            aborted = SimpleNamespace(producer_id=DefaultRecordBatch(records).producer_id, first_offset=3)
            fetch.partition_data.aborted_transactions = [aborted]
        return parse(fetcher, fetch)

    if kafka.api_version:  # the test cluster lists no aborts, and gives its markers no checksum
        monkeypatch.setattr(Fetcher, "_parse_fetched_data", listing_the_abort)
        monkeypatch.setattr(DefaultRecordBatch, "validate_crc", lambda batch: batch.is_control_batch or is_whole(batch))
    drain(kafka, topic, journal)
    assert (followees(journal), journal.progress.positions[f"kafka:{topic}/0"]) == ([1, 2, 3], 8)


def test_an_endless_read_outlasts_outages_at_its_start_and_later(journal):
    cluster = KafkaCluster()
    cluster.send("t", follows(1))
    cluster.stop()
    with subscribed(cluster, "t", journal, timeout_seconds=0.5, outlasts_outages=True) as source:

        def outage():
            take(source, journal)
            return source.outage()

        for count in (1, 2):
            assert "Check the address and the broker" in wait_until(outage)
            cluster.start()
            cluster.send("t", follows(2) * (count - 1))
            wait_until(lambda count=count: take(source, journal) == count)
            source.outage()
            cluster.stop()
    assert followees(journal) == [1, 2]


@pytest.mark.parametrize("api_version", [None, "2.3"])
def test_a_wrong_address_is_named_and_leaves_no_thread(api_version):
    address, before = f"127.0.0.1:{free_port()}", set(threading.enumerate())
    with pytest.raises(KafkaUnavailableError, match=f"{address} failed: .*no broker answered"):
        KafkaTopics(KafkaOptions(address, ["t"], api_version=api_version, timeout_seconds=0.3), {})
    wait_until(lambda: set(threading.enumerate()) <= before, 5)


@pytest.mark.parametrize("error_code", [3, 29], ids=["unknown", "forbidden"])
def test_a_wrong_topic_is_named(kafka, journal, error_code):
    kafka.fail_topic(topic := kafka.topic(), error_code)
    with pytest.raises(KafkaUnavailableError, match=f"no topic '{topic}'"):
        drain(kafka, topic, journal)


def test_a_wrong_password_is_named_at_once_and_not_shown():
    def refuse(listener):
        answers = [
            struct.pack(">hi", 0, 3) + struct.pack(">9h", 17, 0, 1, 18, 0, 2, 36, 0, 0) + bytes(4),  # its versions
            struct.pack(">hih5s", 0, 1, 5, b"PLAIN"),
            struct.pack(">hhi", 58, -1, 0),  # authentication failed
        ]
        with listener.accept()[0] as client, client.makefile("rb") as requests:
            for answer in answers:
                request = requests.read(int.from_bytes(requests.read(4)))
                client.sendall((4 + len(answer)).to_bytes(4) + request[4:8] + answer)
            requests.read()
        return request

    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        login = in_background(lambda: refuse(listener))
        security = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "PLAIN"}
        security |= {"sasl_plain_username": "me", "sasl_plain_password": "hunter2"}
        options = KafkaOptions(f"127.0.0.1:{listener.getsockname()[1]}", ["t"], api_version="2.3", security=security)
        with pytest.raises(KafkaUnavailableError, match=r"refused the login.*kafka\.password") as refusal:
            KafkaTopics(options, {})
    assert b"hunter2" in login.result(5)
    assert "hunter2" not in str(refusal.value) + repr(options)
