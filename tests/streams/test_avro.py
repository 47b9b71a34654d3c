import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import pytest

from kinflow_streams.dead_letters import named_schemas, waiting_letters
from kinflow_streams.errors import RegistryUnavailableError
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.file_request import FileRequest
from kinflow_streams.sources.schema_registry import SchemaRegistry
from support.servers import free_port, wait_until
from support.sources import drain, erase, ingest, replay, stored_events, subscribed, take, waiting
from support.stand_ins import NOON, RegistryStandIn, avro_record, change

FOLLOW = avro_record("Follow", follower="string", followee=["null", "long"])
AVRO = [SourceMapping("*", format="avro")]


@pytest.fixture
def registry():
    with RegistryStandIn() as registry:
        yield registry


@pytest.fixture
def topic(kafka):
    return kafka.create_topic(kafka.topic(), 2)


def follows(registry, id, *followees):
    return [registry.framed(id, {"follower": "a", "followee": followee}) for followee in followees]


def test_each_message_is_read_by_its_own_schema_and_then_mapped(kafka, topic, journal, registry):
    registry.register(avro_record("Actor", id={"type": "bytes", "logicalType": "decimal", "precision": 30}))
    time = {"type": "long", "logicalType": "timestamp-micros"}
    old = registry.register(avro_record("Old", by="Actor", text="string"), ["Actor"])
    new = registry.register(
        avro_record("New", by="Actor", ts=time, tags={"type": "array", "items": "string"}), ["Actor"]
    )
    as_json = registry.register({"type": "object"}, schemaType="JSON")
    noon = datetime.fromtimestamp(NOON / 1e6, UTC)
    messages = [
        registry.framed(old, {"by": {"id": Decimal(10**25)}, "text": "#Sea"}),
        registry.framed(new, {"by": {"id": Decimal(7)}, "ts": noon, "tags": ["Sky"]}),
        b"\0" + as_json.to_bytes(4) + b'{"by": {"id": 8}, "tags": "sun"}',
    ]
    kafka.send(topic, messages * 2)
    mappings = [SourceMapping(topic, fields={"user": "by.id"}), *AVRO]
    events = drain(kafka, topic, journal, mappings=mappings, registry=SchemaRegistry(registry.url))
    assert events["user", "tags"].rows() == [(str(10**25), ["sea"]), ("7", ["sky"]), ("8", ["sun"])] * 2
    assert events["ts"][1] == NOON
    assert registry.asked.count(f"/schemas/ids/{old}") == 1


def test_debezium_in_avro(kafka, topic, journal, registry):
    row, source = avro_record("Value", a="long", b="long"), avro_record("Source", connector="string", ts_ms="long")
    id = registry.register(
        avro_record("Change", before=["null", row], after=["null", "Value"], source=source, op="string")
    )
    changes = [change("c", after={"a": 1, "b": 2}), change("d", {"a": 1, "b": 2}), change("d", {"a": 0, "b": 0})]
    kafka.send(topic, [*(registry.framed(id, each) for each in changes), None])
    mappings = [SourceMapping(topic, format="debezium", fields={"follower": "a", "followee": "b"})]
    events = drain(kafka, topic, journal, mappings=mappings, registry=SchemaRegistry(registry.url))
    assert events["user", "other", "live"].rows() == [("1", "2", True), ("1", "2", False)]
    assert [json.loads(letter["record"])["before"] for letter in waiting(journal)] == [{"a": 0, "b": 0}]


def test_an_outage_holds_back_only_the_partition_that_needs_a_schema(kafka, topic, journal, registry, monkeypatch):
    monkeypatch.setattr("kinflow_streams.sources.kafka_schemas._RETRY_SECONDS", 0.05)
    known, added = registry.register(FOLLOW), registry.register(FOLLOW | {"name": "Later"})
    kafka.send(topic, follows(registry, known, 0))
    options = {"mappings": AVRO, "registry": SchemaRegistry(registry.url), "outlasts_outages": True}
    with subscribed(kafka, topic, journal, **options) as source:
        wait_until(lambda: take(source, journal) == 1)
        registry.failure = (503, {})
        kafka.send(topic, follows(registry, added, *range(1, 1500)))
        assert "HTTP status 503" in wait_until(lambda: take(source, journal) and source.outage())
        kafka.send(topic, follows(registry, known, 1500), partition=1)
        wait_until(lambda: take(source, journal) == 2)
        assert (source.has_backlog, source.is_at_end()) == (False, False)
        assert journal.progress.positions[f"kafka:{topic}/0"] == 1
        registry.failure = None
        wait_until(lambda: take(source, journal) and source.is_at_end())
    assert sorted(map(int, stored_events(journal)["other"])) == list(range(1501))
    assert not journal.progress.rejected


def test_a_read_that_must_end_fails_with_the_registry_and_loses_nothing(kafka, topic, journal, registry):
    registry.login = "me:hunter2"
    kafka.send(topic, follows(registry, registry.register(FOLLOW), 1))
    with pytest.raises(RegistryUnavailableError, match=r"401.*password") as refusal:
        drain(kafka, topic, journal, mappings=AVRO, registry=(wrong := SchemaRegistry(registry.url, "me:hunter3")))
    assert "hunter" not in str(refusal.value) + repr(wrong)
    assert len(drain(kafka, topic, journal, mappings=AVRO, registry=SchemaRegistry(registry.url, registry.login))) == 1


@pytest.mark.parametrize("failure", [(404, {"error_code": 404}), (404, "a page"), (200, "a page"), None])
def test_a_wrong_address_is_not_taken_for_a_missing_schema(registry, failure):
    registry.failure = failure
    with pytest.raises(RegistryUnavailableError, match=r"schema_registry\.url"):
        SchemaRegistry(registry.url if failure else f"http://127.0.0.1:{free_port()}").fetch([1])


def test_bad_messages_are_letters_that_can_be_replayed_or_erased(kafka, topic, journal, registry):
    id, nested = registry.register(FOLLOW), registry.register(avro_record("Nest", inner=["null", "Nest"]))
    protobuf = registry.register({}, schemaType="PROTOBUF")
    (good, unnamed), later = follows(registry, id, 1, None), b"\0\0\0\0\x04\x02a\x02\x04"
    causes = {
        good[:-1]: "does not fit",
        good + b"x": "left over",
        b"\0" + nested.to_bytes(4) + b"\x02" * 100_000: "RecursionError",
        b"\0" + protobuf.to_bytes(4): "neither valid Avro",
        later: "no schema with its id",
        b"\0\xff\xff\xff\xff": "no schema with its id",
        b"": "tombstone",
        unnamed: "`followee` is missing",
    }
    kafka.send(topic, [*causes, good])
    client = SchemaRegistry(registry.url)
    assert len(drain(kafka, topic, journal, mappings=AVRO, registry=client)) == 1
    assert all(cause in letter["cause"] for cause, letter in zip(causes.values(), waiting(journal), strict=True))
    assert waiting(journal)[-1]["record"] == b'{"follower":"a","followee":null}'
    registry.register(FOLLOW | {"name": "Later"})
    replay(journal, schemas=client.fetch(named_schemas(waiting_letters(journal, {}))))
    assert stored_events(journal)["other"].to_list() == ["1", "2"]
    assert [letter["record"] for letter in waiting(erase(journal, "a"))] == [None] * 5 + [b"", None]


def test_avro_that_was_read_as_json_says_so_and_can_be_replayed(kafka, topic, journal, registry):
    kafka.send(topic, follows(registry, id := registry.register(FOLLOW), 1))
    drain(kafka, topic, journal)
    assert "looks like Avro" in waiting(journal)[0]["cause"]
    replay(journal, mappings=AVRO)
    assert "needs the `schema_registry.url`" in waiting(journal)[0]["cause"]
    assert replay(journal, mappings=AVRO, schemas=SchemaRegistry(registry.url).fetch([id])).tally.events == 1


def test_a_container_file_is_read_whole_or_not_at_all(journal):
    with Path("a.avro").open("wb") as file:
        fastavro.writer(file, FOLLOW, [{"follower": "a", "followee": n or None} for n in range(99)], sync_interval=50)
    Path("cut.avro").write_bytes(Path("a.avro").read_bytes()[:-20])
    assert "whole" in ingest(journal, FileRequest(["cut.avro"])).error
    report = ingest(journal, FileRequest(["a.avro"]))
    assert (journal.progress.events, report.first_rejected) == (98, {"`followee` is missing": 1})
