"""Holds a partition back until the registry has answered for its messages' schemas. The other partitions go on."""

import time
from collections.abc import Mapping
from concurrent.futures import Future

from kafka import TopicPartition

from kinflow_streams.background import in_background
from kinflow_streams.errors import RegistryUnavailableError
from kinflow_streams.mapping import topic_mapping
from kinflow_streams.places import offset_place
from kinflow_streams.schemas import Schemas, schema_ids
from kinflow_streams.sources.kafka_batches import Messages
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_session import KafkaSession

_RETRY_SECONDS = 2.0
_UNKNOWN_FOR_SECONDS = 60.0  # an id that the registry lacks may yet be registered


class SchemaGate:
    def __init__(self, options: KafkaOptions) -> None:
        self._options = options
        self._topics = {topic for topic in options.topics if topic_mapping(options.mappings, topic).may_be_avro}
        self._fetching: Future[Schemas] | None = None
        self._wanted: set[int] = set()
        self._retry_at = self._forget_at = 0.0
        self.schemas: Schemas = {}
        self.outage: str | None = None  # what failed in the last call
        self.is_away = False

    def admit(
        self, session: KafkaSession, read: Mapping[TopicPartition, Messages]
    ) -> Mapping[TopicPartition, Messages]:
        """The messages that can be decoded now. The session will give the others again."""
        if not (registry := self._options.registry):
            return read
        self._take_answer(session)
        admitted = dict(read)
        for partition in (partition for partition in read if partition.topic in self._topics):
            if lacked := schema_ids(read[partition].values.to_pylist()) - self.schemas.keys():
                self._wanted |= lacked
                first = session.positions[offset_place(*partition)] = int(admitted.pop(partition).offsets[0])
                session.kafka.consumer.seek(partition, first)
                session.kafka.consumer.pause(partition)
        if self._wanted and not self._fetching and time.monotonic() >= self._retry_at:
            wanted = sorted(self._wanted)
            self._fetching = in_background(lambda: registry.fetch(wanted))
        return admitted

    def _take_answer(self, session: KafkaSession) -> None:
        self.outage, now = None, time.monotonic()
        if self._forget_at and now > self._forget_at:
            self.schemas, self._forget_at = {id: schema for id, schema in self.schemas.items() if schema}, 0.0
        if not (self._fetching and self._fetching.done()):
            return
        answer, self._fetching = self._fetching, None
        self.is_away = answer.exception() is not None
        try:
            self.schemas |= answer.result()
        except RegistryUnavailableError as error:
            if not self._options.outlasts_outages:
                raise
            self.outage, self._retry_at = str(error), now + _RETRY_SECONDS
            return
        self._wanted -= self.schemas.keys()
        self._forget_at = now + _UNKNOWN_FOR_SECONDS
        session.kafka.consumer.resume(*session.kafka.consumer.paused())
