"""Where to start reading each partition, so that no record is passed over unnoticed."""

from collections.abc import Collection, Mapping

from kafka import TopicPartition

from kinflow_streams.decoding.times import format_time
from kinflow_streams.errors import OffsetGapError
from kinflow_streams.places import offset_place, start_place, topic_id_place, topic_of
from kinflow_streams.sources.kafka_connection import KafkaConnection
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_times import offset_at_time


def find_starts(
    kafka: KafkaConnection, options: KafkaOptions, partitions: Collection[TopicPartition], known: Mapping[str, int]
) -> dict[str, int]:
    """The positions to go on from: those `known`, where Kafka still has them."""
    # The ends come first: a record that arrives during the search by time must lie after them.
    ends, firsts, starts = kafka.ends(partitions), kafka.firsts(partitions), {}
    known_topics = set(map(topic_of, known))
    for partition in partitions:
        topic, first, end = partition.topic, firsts[partition], ends[partition]
        is_topic_known = topic in known_topics
        began = known.get(start_place(topic))
        offset, gap = known.get(offset_place(*partition)), None
        time = began if options.start is None else options.start
        if offset is not None:
            gap = _gap_at(offset, first, end, was_recreated(kafka, partition, known))
        elif time is not None:
            offset = offset_at_time(kafka, partition, range(first, end), time, options.timeout_seconds)
            if 0 < first == offset:  # only a record from before that time could show that none since was deleted
                gap = f"none of them is from before {format_time(time)}, so later records may have been deleted"
        elif is_topic_known:  # the partition was added since, so all of it is due
            gap = _gap_at(0, first, end, False)
        if gap and not options.accept_gap:
            raise OffsetGapError(
                f"Partition {partition.partition} of {topic!r} holds offsets {first} to {end}, and {gap}. "
                f"Run once with --accept-gap to go on from {first}."
            )
        starts[offset_place(*partition)] = first if gap or offset is None else offset
        if topic_id := kafka.topic_id(topic):
            starts[topic_id_place(*partition)] = topic_id
        if time is not None and not is_topic_known:
            starts[start_place(topic)] = time
    return starts


def check_start(options: KafkaOptions, known: Mapping[str, int]) -> None:
    """Offsets win over `--from`, so a restart may repeat it. It cannot reach further back, and must not seem to."""
    for topic in options.topics:
        began = known.get(start_place(topic))
        if options.start is not None and began is not None and options.start < began:
            raise OffsetGapError(
                f"This home has read {topic!r} from {format_time(began)} on, and --from cannot go back before that. "
                "Ingest the earlier events from a file, or use a new home."
            )


def was_recreated(kafka: KafkaConnection, partition: TopicPartition, known: Mapping[str, int]) -> bool:
    now, before = kafka.topic_id(partition.topic), known.get(topic_id_place(*partition))
    return bool(now and before and now != before)


def _gap_at(offset: int, first: int, end: int, is_recreated: bool) -> str | None:
    if is_recreated:
        return f"the journal is at {offset} of an earlier topic of that name. The topic was recreated"
    if offset < first:
        return f"the journal is at {offset}. Records were deleted before kinflow read them"
    return f"the journal is at {offset}. The topic was recreated or truncated" if offset > end else None
