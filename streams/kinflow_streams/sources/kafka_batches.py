"""Reads Kafka's record batches whole. Making an object of each record would cost more than all the decoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from kafka.consumer.fetcher import ConsumerRecord, Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import encode_varint

from kinflow_streams.arrays import Array, Ints, kernel
from kinflow_streams.texts import Texts


@dataclass(slots=True)
class Batch:
    body: bytes  # its records, uncompressed
    count: int
    first_offset: int
    millis: int
    has_own_times: bool  # else the broker gave every record the time `millis`

    def __len__(self) -> int:
        return len(self.body)


class Messages(NamedTuple):
    values: pa.Array
    offsets: Ints
    millis: Ints  # negative where there is no time


class WholeBatches(Fetcher.PartitionRecords):  # type: ignore[misc]
    """Has `poll` give one record for each batch, with a `Batch` as its value.

    kafka-python still checks the CRC, and passes over aborted batches and transaction markers.
    """

    def _unpack_records(self, partition: Any, records: Any, *deserializers: Any) -> Any:
        return super()._unpack_records(partition, _Batches(records), *deserializers)


class _Batches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if isinstance(batch, DefaultRecordBatch) and not batch.is_control_batch:
            batch.__class__ = _AsOneRecord
        return batch


class _AsOneRecord(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[DefaultRecord]:
        self._maybe_uncompress()
        has_own_times = self.timestamp_type == self.CREATE_TIME
        millis = self.first_timestamp if has_own_times else self.max_timestamp
        batch = Batch(self._buffer[self._pos :], self.records_count, self.base_offset, millis, has_own_times)
        yield DefaultRecord(len(batch), self.last_offset, millis, self.timestamp_type, None, batch, [])


def batch_of(record: ConsumerRecord) -> Batch:
    """Message formats from before Kafka 0.11 come a record at a time. Each is put into today's format."""
    if isinstance(record.value, Batch):
        return record.value
    value, fields, body = record.value or b"", bytearray(4), bytearray()  # no attributes, deltas or key
    encode_varint(len(value), fields.append)
    encode_varint(len(fields) + len(value), body.append)
    millis = -1 if record.timestamp is None else record.timestamp
    return Batch(bytes(body + fields + value), 1, record.offset, millis, False)


def unpack(batches: Sequence[Batch], first_offset: int) -> Messages:
    """The messages from that offset on; a batch may begin before it. A null value comes out empty."""
    data = np.frombuffer(b"".join([batch.body for batch in batches]), np.uint8)
    heads = np.array([(len(b.body), b.count, b.first_offset, b.millis, b.has_own_times) for b in batches], np.int64)
    if not ((heads[:, 1] >= 0) & (heads[:, 1] <= heads[:, 0])).all():
        raise CorruptRecordError("a batch's count of records does not fit its size")
    values, found = np.empty(len(data), np.uint8), np.zeros((3, heads[:, 1].sum() + 1), np.int64)
    count = _walk(data, heads, first_offset, values, found)
    if count < 0:
        raise CorruptRecordError("a batch's records do not fit its size")
    return Messages(Texts(found[0, : count + 1], values).to_arrow(pa.large_binary()), *found[1:, :count])


@kernel
def _walk(data: Array, heads: Array, first_offset: int, values: Array, found: Array) -> int:
    """Fills `values`, and `found` with their bounds, offsets and times. Returns the count, or -1 if malformed."""
    count = at = 0
    for batch in range(len(heads)):
        end = at + heads[batch, 0]
        for _ in range(heads[batch, 1]):
            length, start = _varint(data, at, end)
            time_delta, at = _varint(data, start + 1, end)
            offset_delta, at = _varint(data, at, end)
            key_length, at = _varint(data, at, end)
            size, at = _varint(data, at + min(max(key_length, 0), end), end)
            size, offset = max(size, 0), heads[batch, 2] + offset_delta
            if not (0 <= length <= end - start and size <= start + length - at):
                return -1
            if offset >= first_offset:
                source, target = data[at : at + size], values[found[0, count] : found[0, count] + size]
                for n in range(size):
                    target[n] = source[n]
                found[0, count + 1] = found[0, count] + size
                found[1, count], found[2, count] = offset, heads[batch, 3] + time_delta * heads[batch, 4]
                count += 1
            at = start + length
        if at != end:
            return -1
    return count


@kernel
def _varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """A zigzag number and the place after it, which is past `end` if it does not end before."""
    bits = shift = 0
    while at < end and shift < 64:
        bits |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return (bits >> 1) ^ -(bits & 1), at
    return 0, end + 1
