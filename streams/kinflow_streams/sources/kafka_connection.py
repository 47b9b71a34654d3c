"""kafka-python's consumer, with every wait limited. Like `kafka_batches` and `kafka_login`, it uses private parts."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError, TopicAuthorizationFailedError, UnknownTopicOrPartitionError
from kafka.net.compat import KafkaNetClient
from kafka.util import Timer

from kinflow_streams.errors import KafkaUnavailableError
from kinflow_streams.sources.kafka_batches import WholeBatches
from kinflow_streams.sources.kafka_login import check_login
from kinflow_streams.sources.kafka_options import KafkaOptions

_FETCH_WAIT_MS = 40


class KafkaConnection:
    def __init__(self, options: KafkaOptions) -> None:
        self._options, self._timeout_ms = options, options.timeout_seconds * 1000
        check_login(options)
        with ExitStack() as on_failure:
            self._open(on_failure)
            on_failure.pop_all()

    def _open(self, on_failure: ExitStack) -> None:
        def client(**config: Any) -> KafkaNetClient:
            made = KafkaNetClient(**config)
            on_failure.callback(made.close)  # a consumer that finds no broker leaves its thread running
            return made

        options = self._options
        self.consumer = KafkaConsumer(
            **options.connection(),
            kafka_client=client,
            group_id=options.group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # "earliest" would hide a gap
            isolation_level="read_committed",
            fetch_max_wait_ms=_FETCH_WAIT_MS,
            max_partition_fetch_bytes=4 * 2**20,
            reconnect_backoff_max_ms=2000,
            metrics_enabled=False,
        )
        self.consumer._fetcher.PartitionRecords = WholeBatches
        self._cluster = self.consumer._cluster
        self._cluster.config["allow_auto_create_topics"] = False  # the consumer's own argument does not get here
        # Given an `api_version`, `bootstrap` looks for brokers for ever, whatever timeout it is passed.
        self._await(self.consumer._manager.bootstrap_async(self._timeout_ms, refresh=False), self._timeout_ms)
        try:
            self._cluster.set_topics(options.topics)
        except ValueError as error:
            raise KafkaUnavailableError(f"{error}. Check the topic's name.") from None
        self.refresh()

    def refresh(self) -> None:
        """Ask any broker for the topics' partitions, leaders and ids."""
        timer = Timer(self._timeout_ms)
        while True:
            try:
                return self._await(self._cluster.request_update(), timer.timeout_ms)
            except (UnknownTopicOrPartitionError, TopicAuthorizationFailedError):
                return None  # `partitions` tells which
            except KafkaError:
                if timer.expired:
                    raise

    def _await(self, future: Any, timeout_ms: float) -> None:
        manager = self.consumer._manager
        try:
            manager.run(manager.wait_for, future, timeout_ms)
        except KafkaTimeoutError:
            raise KafkaTimeoutError("no broker answered") from None

    def partitions(self, topic: str) -> list[TopicPartition]:
        if not (numbers := self._cluster.partitions_for_topic(topic)):
            raise KafkaUnavailableError(f"Kafka has no topic {topic!r} that kinflow may read. Check its name.")
        return [TopicPartition(topic, number) for number in sorted(numbers)]

    def topic_id(self, topic: str) -> int:
        """It changes when the topic is recreated. 0 from brokers before Kafka 2.8."""
        id = self._cluster.topic_id(topic)
        return int(id.int % 2**63) if id else 0

    def progress(self, partition: TopicPartition) -> tuple[int, int]:
        """The next offset, which also passes markers and aborted records, and how far the log is known to go on."""
        state = self.consumer._subscription.assignment[partition]
        return state.position.offset, max(0, (state.highwater or 0) - state.position.offset)

    def firsts(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(self.consumer.beginning_offsets(list(partitions), self._timeout_ms))

    def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(self.consumer.end_offsets(list(partitions), self._timeout_ms))

    def offset_at(self, partition: TopicPartition, millis: int) -> int | None:
        """Of the first record with that time or a later one. Some brokers cannot search, and never find one."""
        found = self.consumer.offsets_for_times({partition: millis}, self._timeout_ms)[partition]
        return found.offset if found else None

    def close(self) -> None:
        self.consumer.close(timeout_ms=1000)
