"""Kafka topics as a source. The journal's offsets say where to read; the consumer group's only follow."""

import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np
import polars as pl
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaError, KafkaTimeoutError, OffsetOutOfRangeError

from kinflow_streams import clock
from kinflow_streams.background import in_background
from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.json_records import parse_json
from kinflow_streams.errors import KafkaUnavailableError, OffsetGapError
from kinflow_streams.sources.kafka_options import KafkaOptions

_WAIT_MS = 50
_FILL_SECONDS = 1.0
_REFRESH_SECONDS = 5.0
_BACKLOG_RECORDS = 1000
_MOST_RECORDS = 200_000
_MOST_BYTES = 64 * 2**20


class KafkaTopics:
    """Reads share number `share` of `shares` of the topics' partitions."""

    def __init__(self, options: KafkaOptions, offsets: Mapping[str, int], share: int = 0, shares: int = 1) -> None:
        self._options, self._share, self._shares = options, share, shares
        self._offsets = dict(offsets)
        self._assigned: dict[str, TopicPartition] = {}
        self._heard_at, self._gathered_at = time.monotonic(), 0.0
        self.has_backlog = False
        with self._reaching():
            self._consumer = KafkaConsumer(
                **options.connection(),
                group_id=options.group,
                enable_auto_commit=False,
                auto_offset_reset="none",  # "earliest" would hide a gap
                isolation_level="read_committed",
                allow_auto_create_topics=False,
                fetch_max_wait_ms=_WAIT_MS,
                max_partition_fetch_bytes=4 * 2**20,
                metadata_max_age_ms=30_000,
                metrics_enabled=False,
            )
            self._await_brokers()
            self._assign_new_partitions()

    def read(self) -> tuple[list[Chunk], dict[str, int]]:
        """What has arrived, more of it when there is a backlog, and the offsets that have moved."""
        with self._reaching():
            if time.monotonic() > self._refresh_at:
                self._assign_new_partitions()
            polled = self._gather()
            # The consumer's position also passes transaction markers and aborted records.
            positions = {place: self._consumer.position(p, timeout_ms=0) for place, p in self._assigned.items()}
        by_type: dict[str | None, tuple[list[bytes], list[pl.DataFrame]]] = {}
        for partition, records in polled.items():
            messages, origins = by_type.setdefault(self._options.types.get(partition.topic), ([], []))
            messages += [record.value or b"" for record in records]
            origins.append(_origins(partition, records))
            positions[_place(partition)] = positions[_place(partition)] or records[-1].offset + 1
        moved = {place: at for place, at in positions.items() if at is not None and at != self._offsets.get(place)}
        self._offsets |= moved
        chunks = [replace(parse_json(m, pl.concat(o)), fixed_type=type_name) for type_name, (m, o) in by_type.items()]
        return chunks, moved

    def is_at_end(self) -> bool:
        """Asks the brokers."""
        with self._reaching():
            ends = self._ends()
        return all(self._offsets.get(_place(partition), -1) >= end for partition, end in ends.items())

    def outage(self) -> str | None:
        """The consumer retries in silence, so after a quiet spell this asks whether the brokers are still there."""
        if time.monotonic() < self._heard_at + self._options.timeout_seconds:
            return None
        try:
            self._ends()
        except KafkaError as error:
            return str(self._options.unavailable(error))
        finally:
            self._heard_at = time.monotonic()
        return None

    def show_progress(self, journaled: Mapping[str, int], wait: bool = False) -> None:
        """Tell the consumer group, for lag tools. Nothing depends on it, so a failure is no error."""
        offsets = {
            p: OffsetAndMetadata(journaled[place], "", -1) for place, p in self._assigned.items() if place in journaled
        }
        with suppress(KafkaError):
            if wait:
                self._consumer.commit(offsets, timeout_ms=2000)
            else:
                self._consumer.commit_async(offsets)

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)

    def _await_brokers(self) -> None:
        # Given an `api_version`, kafka-python looks for brokers for ever, whatever timeout `bootstrap` is passed.
        try:
            in_background(self._consumer.bootstrap).result(self._options.timeout_seconds)
        except TimeoutError:
            self.close()
            raise KafkaTimeoutError("no broker answered") from None

    def _gather(self) -> dict[TopicPartition, list[ConsumerRecord]]:
        """Light traffic waits for a short while, since each epoch costs a commit."""
        gathered: dict[TopicPartition, list[ConsumerRecord]] = {}
        count, size, deadline = 0, 0, time.monotonic() + _FILL_SECONDS
        time.sleep(max(0.0, self._gathered_at + _WAIT_MS / 1000 - time.monotonic()))
        self.has_backlog = False
        while self._assigned and (polled := self._poll(_MOST_RECORDS - count)):
            for partition, records in polled.items():
                gathered.setdefault(partition, []).extend(records)
                count, size = count + len(records), size + sum(map(attrgetter("serialized_value_size"), records))
            # Only with records in hand: the high-water mark also counts those of open transactions.
            self._heard_at, self.has_backlog = time.monotonic(), self._lag() > _BACKLOG_RECORDS
            if count >= _MOST_RECORDS or size >= _MOST_BYTES or time.monotonic() > deadline or not self.has_backlog:
                break
        self._gathered_at = time.monotonic() if gathered or not self._assigned else 0.0
        return gathered

    def _lag(self) -> int:
        consumer = self._consumer
        ends = ((consumer.highwater(p), consumer.position(p, timeout_ms=0)) for p in self._assigned.values())
        return sum(end - at for end, at in ends if end and at is not None and end > at)

    def _ends(self) -> dict[TopicPartition, int]:
        timeout_ms = self._options.timeout_seconds * 1000
        return dict(self._consumer.end_offsets(list(self._assigned.values()), timeout_ms)) if self._assigned else {}

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise self._options.unavailable(error) from error

    def _poll(self, most: int) -> dict[TopicPartition, list[ConsumerRecord]]:
        try:
            return dict(self._consumer.poll(_WAIT_MS, most))
        except OffsetOutOfRangeError as error:
            self._seek(dict(error.args[0]))
            return {}

    def _assign_new_partitions(self) -> None:
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        new = []
        for topic in self._options.topics:
            numbers = self._consumer.partitions_for_topic(topic)
            if not numbers:
                raise KafkaUnavailableError(f"Kafka has no topic {topic!r} that kinflow may read. Check its name.")
            mine = (n for n in numbers if (zlib.crc32(topic.encode()) + n) % self._shares == self._share)
            new += [p for n in mine if _place(p := TopicPartition(topic, n)) not in self._assigned]
        if new:
            self._assigned |= {_place(partition): partition for partition in new}
            self._consumer.assign(list(self._assigned.values()))
            self._seek({partition: self._offsets.get(place) for place, partition in self._assigned.items()})

    def _seek(self, offsets: Mapping[TopicPartition, int | None]) -> None:
        firsts, ends = self._consumer.beginning_offsets(list(offsets)), self._consumer.end_offsets(list(offsets))
        for partition, offset in offsets.items():
            first, end = firsts[partition], ends[partition]
            if offset is not None and not first <= offset <= end:
                if not self._options.accept_gap:
                    why = (
                        "Records were deleted before kinflow read them"
                        if offset < first
                        else "The topic was recreated or truncated"
                    )
                    raise OffsetGapError(
                        f"Partition {partition.partition} of {partition.topic!r} holds offsets {first} to {end}, "
                        f"and the journal is at {offset}. {why}. Run once with --accept-gap to go on from {first}."
                    )
                offset = None
            self._consumer.seek(partition, first if offset is None else offset)


def _place(partition: TopicPartition) -> str:
    return f"kafka:{partition.topic}/{partition.partition}"


def _origins(partition: TopicPartition, records: list[ConsumerRecord]) -> pl.DataFrame:
    offsets = np.fromiter(map(attrgetter("offset"), records), np.int64)
    millis = np.fromiter(map(attrgetter("timestamp"), records), np.int64)
    place = pl.repeat(_place(partition), len(records), eager=True)
    received = np.where(millis >= 0, millis * 1000, clock.now())  # -1: the producer set no time
    return pl.DataFrame({"source": place, "place": place, "position": offsets, "received": received})
