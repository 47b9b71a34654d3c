"""Finds where a partition reaches a time."""

import time

from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from kinflow_streams.sources.kafka_batches import batch_of, unpack
from kinflow_streams.sources.kafka_connection import KafkaConnection

_LAST_RECORDS = 100


def offset_at_time(kafka: KafkaConnection, partition: TopicPartition, held: range, micros: int, patience: float) -> int:
    """Of the first record with that time or a later one, or else the end. It changes the consumer's assignment."""
    millis = max(micros // 1000, 0)
    if (found := kafka.offset_at(partition, millis)) is not None:
        return found
    # A broker that cannot search answers as if there were none, and believing it would pass over every record.
    if _read_until(kafka, partition, held[-_LAST_RECORDS:], millis, patience) == held.stop:
        return held.stop
    return _read_until(kafka, partition, held, millis, patience)


def _read_until(kafka: KafkaConnection, partition: TopicPartition, span: range, millis: int, patience: float) -> int:
    kafka.consumer.assign([partition])
    kafka.consumer.seek(partition, at := span.start)
    heard_at = time.monotonic()
    while at < span.stop:
        if records := kafka.consumer.poll(100).get(partition):
            messages, heard_at = unpack(list(map(batch_of, records)), at), time.monotonic()
            if len(later := messages.offsets[(messages.millis >= millis) | (messages.millis < 0)]):
                return min(int(later[0]), span.stop)
        elif time.monotonic() > heard_at + patience:
            raise KafkaTimeoutError(f"partition {partition.partition} of {partition.topic!r} gave no records")
        at = kafka.progress(partition)[0]
    return span.stop
