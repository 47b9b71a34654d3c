"""Whole batches against kafka-python's own reading, a record at a time."""

import random
import struct

import pytest
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords
from kafka.record.memory_records import MemoryRecordsBuilder
from kafka.record.util import calc_crc32c

from kinflow_streams.sources.kafka_batches import Batch, WholeBatches, batch_of, unpack


def built(rng, magic, codec, first_offset=0, broker_time=False):
    builder = MemoryRecordsBuilder(magic, codec, 2**20, offset=0 if magic == 2 else first_offset)
    for _ in range(20):
        key, value = (rng.choice([None, b"", b"x" * rng.randrange(400), rng.randbytes(9)]) for _ in range(2))
        headers = [("trace", rng.choice([None, b"1"]))] * rng.randrange(3) if magic == 2 else []
        builder.append(rng.randrange(2**41), key, value, headers)
    builder.close()
    data = bytearray(builder.buffer())
    if magic == 2:
        data[22] |= 8 * broker_time
        struct.pack_into(">q", data, 0, first_offset)
        struct.pack_into(">I", data, 17, calc_crc32c(data[21:]))
    return data


def fetched(reading, data, offset):
    part = reading(offset, TopicPartition("t", 0), MemoryRecords(bytes(data)))
    return part.take() + (part.take() if part else []), part.next_fetch_offset


@pytest.mark.parametrize(("magic", "codec"), [(2, 0), (2, 1), (2, 2), (2, 3), (2, 4), (1, 0), (1, 1), (0, 0), (0, 2)])
@pytest.mark.parametrize("offset", [0, 7])
def test_they_give_the_same_messages(magic, codec, offset):
    rng = random.Random(offset)
    data = built(rng, magic, codec) + built(rng, 2, 0, 100, broker_time=True) + built(rng, 2, 3, 200)[:-5]
    (expected, expected_next), (batches, next_offset) = (
        fetched(reading, data, offset) for reading in (Fetcher.PartitionRecords, WholeBatches)
    )
    values, offsets, millis = unpack(list(map(batch_of, batches)), offset)
    assert list(zip(values.to_pylist(), offsets, millis, strict=True)) == [
        (record.value or b"", record.offset, record.timestamp or -1) for record in expected
    ]
    assert next_offset == expected_next == 120
    assert len(expected) > 20


def test_a_wrong_checksum_is_an_error():
    data = built(random.Random(0), 2, 0)
    data[-1] ^= 1
    with pytest.raises(CorruptRecordError):
        fetched(WholeBatches, data, 0)


def test_malformed_records_are_an_error_or_stay_within_their_batch():
    rng, errors = random.Random(0), 0
    whole = built(rng, 2, 0)[61:]
    for _ in range(2000):
        body = whole.copy()
        at = rng.randrange(len(body))
        body[at : at + rng.randrange(12)] = rng.choice([rng.randbytes(3), b"\xff" * 9 + b"\x01", b"\xfe" * 9 + b"\x01"])
        try:
            values = unpack([Batch(bytes(body), rng.choice([20, 20, 19, 21, -1, 2**30]), 0, 0, True)], 0).values
            assert all(value in body for value in values.to_pylist())
        except CorruptRecordError:
            errors += 1
    assert 0 < errors < 2000
