"""Kafka topics as a source. The journal's offsets say where to read; the consumer group's only follow."""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager

import numpy as np
import polars as pl
import pyarrow as pa
from kafka import TopicPartition
from kafka.errors import KafkaError

from kinflow_streams import clock
from kinflow_streams.background import in_background
from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.formats import parse_messages
from kinflow_streams.errors import KafkaUnavailableError
from kinflow_streams.mapping import topic_mapping
from kinflow_streams.places import offset_place
from kinflow_streams.sources.kafka_batches import Messages
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_schemas import SchemaGate
from kinflow_streams.sources.kafka_session import KafkaSession

_READ_EVERY_SECONDS = 0.04  # at most, in light traffic: each read that gives something costs a commit
_CHECK_EVERY_SECONDS = 5.0


class KafkaTopics:
    """Reads share number `share` of `shares` of the topics' partitions.

    If the options say to outlast outages, it connects in the background, and `outage` tells what it would have raised.
    """

    def __init__(self, options: KafkaOptions, offsets: Mapping[str, int], share: int = 0, shares: int = 1) -> None:
        self._options, self._share = options, (share, shares)
        self._given = dict(offsets)
        self._gate = SchemaGate(options)
        self._pause = min(_CHECK_EVERY_SECONDS, options.timeout_seconds)
        self._session: KafkaSession | None = None
        self._outage: str | None = None
        self._read_at = self._check_at = 0.0
        self._checking: Future[str | None] | None = None
        self.has_backlog = self.is_away = False
        self.lag: dict[str, int] = {}
        self._connecting = self._connect(after=0)
        if not options.outlasts_outages:
            with self._reaching():
                self._session = self._connecting.result()

    def read(self) -> tuple[list[Chunk], dict[str, int]]:
        """What has arrived, more of it when there is a backlog, and the positions that have moved."""
        time.sleep(max(0.0, self._read_at - time.monotonic()))
        self.has_backlog = False
        with self._reaching():
            if not (self._session or wait([self._connecting], _READ_EVERY_SECONDS).done):
                return [], {}
            session = self._session = self._session or self._connecting.result()
            self._keep_checking(session)
            messages, self.has_backlog = self._gate.admit(session, session.read()), session.has_backlog
            self._outage, self.lag = self._gate.outage or self._outage, session.lag()
            if messages and not self.has_backlog:
                self._read_at = time.monotonic() + _READ_EVERY_SECONDS
            moved = {place: at for place, at in session.positions.items() if at != self._given.get(place)}
            self._given |= moved
            return list(self._chunks(messages)), moved
        return [], {}

    def is_at_end(self) -> bool:
        """Asks the brokers."""
        with self._reaching():
            return self._session is not None and not self._session.unread()
        return False

    @property
    def is_registry_away(self) -> bool:
        return self._gate.is_away

    def unread(self) -> int:
        """Asks the brokers."""
        with self._reaching():
            return self._session.unread() if self._session else 0
        return 0

    def outage(self) -> str | None:
        """What has failed since this was last asked."""
        outage, self._outage = self._outage, None
        return outage

    def show_progress(self, journaled: Mapping[str, int], wait: bool = False) -> None:
        """Tell the consumer group, for lag tools. Nothing depends on it, so a failure is no error."""
        if self._session:
            self._session.show_progress(journaled, wait)

    def close(self) -> None:
        def disconnect(connecting: Future[KafkaSession]) -> None:
            if not connecting.exception():
                connecting.result().kafka.close()

        self._connecting.add_done_callback(disconnect)
        self._session = self._checking = None

    def _connect(self, after: float) -> Future[KafkaSession]:
        def connect() -> KafkaSession:
            time.sleep(after)
            return KafkaSession(self._options, self._given, *self._share)

        return in_background(connect)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (KafkaError, KafkaUnavailableError) as error:
            failure = self._options.unavailable(error) if isinstance(error, KafkaError) else error
            self.close()
            if not self._options.outlasts_outages:
                raise failure from None
            self._outage, self._connecting = str(failure), self._connect(after=self._pause)
            self.is_away = True

    def _keep_checking(self, session: KafkaSession) -> None:
        """The consumer retries in silence, so now and then ask for news of the topics, and whether leaders answer."""

        def check() -> str | None:
            session.kafka.refresh()
            try:
                session.kafka.ends(session.partitions)
            except KafkaError as error:  # the other partitions can still be read
                return str(self._options.unavailable(error))
            return None

        if self._checking and self._checking.done():
            self._outage, self._checking = self._checking.result(), None
            self.is_away = self._outage is not None
            self._check_at = time.monotonic() + self._pause
        if not self._checking and time.monotonic() > self._check_at:
            self._checking = in_background(check)

    def _chunks(self, messages: Mapping[TopicPartition, Messages]) -> Iterator[Chunk]:
        mappings = {topic: topic_mapping(self._options.mappings, topic) for topic in {p.topic for p in messages}}
        for mapping in {repr(mapping): mapping for mapping in mappings.values()}.values():
            alike = {offset_place(*p): part for p, part in messages.items() if mappings[p.topic] == mapping}
            values, offsets, millis = zip(*alike.values(), strict=True)
            place = pl.concat([pl.Series([name]).new_from_index(0, len(part.offsets)) for name, part in alike.items()])
            times = np.concatenate(millis)
            received = np.where(times >= 0, np.minimum(times, 2**52) * 1000, clock.now())
            origins = {"source": place, "place": place, "position": np.concatenate(offsets), "received": received}
            yield parse_messages(pa.concat_arrays(values), pl.DataFrame(origins).rechunk(), mapping, self._gate.schemas)
