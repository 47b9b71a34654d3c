"""From a simulated server that fails, through a reader and the monitor, to the metric."""

from contextlib import closing
from unittest import mock

import pytest

from kinflow.home import Home
from kinflow.monitoring.metrics import HomeMetrics
from kinflow.monitoring.monitor import Monitor
from kinflow.pipeline.plan import Plan
from kinflow.pipeline.reader import Reader
from kinflow.settings import Settings
from kinflow_features.own import Own
from kinflow_streams.journal.journal import Journal
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.jetstream_options import JetstreamOptions
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.schema_registry import SchemaRegistry
from support.servers import wait_until
from support.stand_ins import FOLLOW, JetstreamStandIn, RegistryStandIn, avro_record, commit


@pytest.fixture
def watched(tmp_path):
    """A reader, and a function that has it read once and tells what the metrics then say is away."""
    home = Home(tmp_path)
    reader, monitor = Reader(Journal(home.journal).segments, 0, 1, Own()), Monitor(Plan(home, Settings()))

    def away():
        with mock.patch("kinflow.monitoring.survey.Survey.keep_up"):
            monitor.note_step(mock.Mock(readings=reader.read(False)[:1], **{"publisher.published_until": 0}))
        monitor.write()
        (metric,) = (each for each in HomeMetrics(home).collect() if each.name == "kinflow_outage_seconds")
        return {sample.labels["of"] for sample in metric.samples if sample.value > 0}

    return reader, away


@pytest.mark.parametrize("messages", [[commit("a", FOLLOW, "k", {"subject": "b"})], []])
def test_a_jetstream_is_away_until_it_is_back_even_in_silence(watched, monkeypatch, messages):
    monkeypatch.setattr("kinflow_streams.sources.jetstream_socket._PAUSES", (0.02,))
    reader, away = watched
    with closing(JetstreamStandIn()) as server:
        reader.listen(JetstreamOptions(server.url, outlasts_outages=True), {})
        assert not away()
        server.is_up = False
        wait_until(away)
        assert [away() for _ in range(10)] == [{"jetstream"}] * 10
        server.messages, server.is_up = messages, True
        wait_until(lambda: not away())


def test_a_schema_registry_is_away_between_the_retries_too(watched, kafka):
    (reader, away), topic = watched, kafka.topic()
    with RegistryStandIn() as registry:
        schema = registry.register(avro_record("Follow", follower="string", followee="string"))
        kafka.send(topic, [registry.framed(schema, {"follower": "a", "followee": "b"})])
        registry.failure = (503, {})
        options = {"api_version": kafka.api_version, "registry": SchemaRegistry(registry.url), "outlasts_outages": True}
        reader.subscribe(KafkaOptions(kafka.servers, [topic], [SourceMapping("*", format="avro")], **options), {}, 0, 1)
        with closing(reader._topics):
            wait_until(away)
            assert [away() for _ in range(3)] == [{"schema_registry"}] * 3
            registry.failure = None
            wait_until(lambda: not away())
