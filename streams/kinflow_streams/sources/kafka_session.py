"""Reads a share of the topics' partitions for as long as one connection lasts."""

import time
import zlib
from collections.abc import Mapping
from contextlib import suppress

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError

from kinflow_streams.errors import OffsetGapError
from kinflow_streams.places import offset_place
from kinflow_streams.sources.kafka_batches import Batch, Messages, batch_of, unpack
from kinflow_streams.sources.kafka_connection import KafkaConnection
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_starts import check_start, find_starts, was_recreated

_WAIT_MS = 50
_TOP_UP_MS = 3
_FILL_SECONDS, _FINISH_SECONDS = 1.0, 0.1  # to gather a backlog, and the few records that are known to be left
_BACKLOG_RECORDS = 1000
_MOST_RECORDS = 200_000
_MOST_BYTES = 64 * 2**20
_MOST_BATCHES, _RECORDS_AT_ONCE = 200, 40_000  # in one poll


class KafkaSession:
    """After an error its `positions` may be past what it has given, so close it."""

    def __init__(self, options: KafkaOptions, positions: Mapping[str, int], share: int, shares: int) -> None:
        check_start(options, positions)
        self._options, self._share, self._shares = options, share, shares
        self.positions = {place: at for place, at in positions.items() if place.startswith("kafka")}
        self.partitions: list[TopicPartition] = []
        self.has_backlog, self._batches_at_once = False, _MOST_BATCHES
        self.kafka = KafkaConnection(options)
        try:
            self._follow_metadata()
        except BaseException:
            self.kafka.close()
            raise

    def read(self) -> dict[TopicPartition, Messages]:
        try:
            gathered = self._gather()
        except OffsetOutOfRangeError:
            gathered = {}
            self.kafka.refresh()
            self._seek(self.partitions)
        except LogTruncationError as error:
            gathered = {}
            self._rewind(error.divergent_offsets)
        if self._follow_metadata():
            return {}
        read = {p: unpack(batches, self.positions[offset_place(*p)]) for p, batches in gathered.items()}
        self.positions |= {offset_place(*p): self.kafka.progress(p)[0] for p in self.partitions}
        return read

    def lag(self) -> dict[str, int]:
        """As the last fetch told, by "topic/partition"."""
        return {f"{p.topic}/{p.partition}": self.kafka.progress(p)[1] for p in self.partitions}

    def unread(self) -> int:
        return sum(
            max(end - self.positions[offset_place(*p)], 0) for p, end in self.kafka.ends(self.partitions).items()
        )

    def show_progress(self, journaled: Mapping[str, int], wait: bool) -> None:
        places = {partition: offset_place(*partition) for partition in self.partitions}
        offsets = {p: OffsetAndMetadata(journaled[place], "", -1) for p, place in places.items() if place in journaled}
        with suppress(KafkaError):
            if wait:
                self.kafka.consumer.commit(offsets, timeout_ms=2000)
            else:
                self.kafka.consumer.commit_async(offsets)

    def _gather(self) -> dict[TopicPartition, list[Batch]]:
        gathered: dict[TopicPartition, list[Batch]] = {}
        count, size, wait_ms, began = 0, 0, _WAIT_MS, 0.0
        self.has_backlog = False
        if not self.partitions:
            time.sleep(_WAIT_MS / 1000)
        while self.partitions and (polled := self.kafka.consumer.poll(wait_ms, self._batches_at_once)):
            for partition, records in polled.items():
                gathered.setdefault(partition, []).extend(batches := list(map(batch_of, records)))
                count, size = count + sum(batch.count for batch in batches), size + sum(map(len, batches))
            usual = count // sum(map(len, gathered.values())) + 1
            self._batches_at_once = min(_RECORDS_AT_ONCE // usual + 1, _MOST_BATCHES)
            # Only with records in hand: the high-water mark also counts those of open transactions.
            flowing = set(self.partitions) - self.kafka.consumer.paused()
            lag = sum(self.kafka.progress(p)[1] for p in flowing)
            self.has_backlog, began = lag > _BACKLOG_RECORDS, began or time.monotonic()
            # What was fetched ahead is as old as the last read, so look once more for what has come since.
            wait_ms = _WAIT_MS if self.has_backlog else _TOP_UP_MS
            deadline = began + (_FILL_SECONDS if self.has_backlog else _FINISH_SECONDS if lag else _TOP_UP_MS / 1000)
            if count >= _MOST_RECORDS or size >= _MOST_BYTES or time.monotonic() > deadline:
                break
        return gathered

    def _follow_metadata(self) -> bool:
        """Starts afresh from `positions` if there are new partitions or a new topic id, and says so."""
        mine = [
            partition
            for topic in self._options.topics
            for partition in self.kafka.partitions(topic)
            if (zlib.crc32(topic.encode()) + partition.partition) % self._shares == self._share
        ]
        if mine == self.partitions and not any(was_recreated(self.kafka, p, self.positions) for p in mine):
            return False
        self._seek(mine)
        self.partitions = mine
        return True

    def _seek(self, partitions: list[TopicPartition]) -> None:
        self.positions |= find_starts(self.kafka, self._options, partitions, self.positions)
        self.kafka.consumer.assign(partitions)
        for partition in partitions:
            self.kafka.consumer.seek(partition, self.positions[offset_place(*partition)])

    def _rewind(self, diverged: Mapping[TopicPartition, OffsetAndMetadata | None]) -> None:
        for partition, at in diverged.items():
            if not self._options.accept_gap:
                raise OffsetGapError(
                    f"Partition {partition.partition} of {partition.topic!r} lost records when its leader changed. "
                    "Run once with --accept-gap to go on."
                )
            if at:
                self.positions[offset_place(*partition)] = min(at.offset, self.positions[offset_place(*partition)])
        self._seek(self.partitions)
