"""The names under which commits record how far sources have been read. They are part of the stored format."""

from kinflow_streams.journal.records import Progress

TAKEN_LETTERS = "dead-letters"  # how many letters replays have taken from the front of the queue

JETSTREAM_TIME = "jetstream-time"  # of the last message read
JETSTREAM_TIES = "jetstream-ties"  # how many messages of that very time were read
JETSTREAM_HOST = "jetstream-host"  # a checksum of the server's name
JETSTREAM_SOURCE = "jetstream:"  # and the server's name, in a dead letter
POSTED_SOURCE = "http"


def count_waiting_letters(progress: Progress) -> int:
    return progress.rejected - progress.positions.get(TAKEN_LETTERS, 0)


def offset_place(topic: str, partition: int) -> str:
    return f"kafka:{topic}/{partition}"


def topic_of(place: str) -> str | None:
    """Of an `offset_place`, which is also the source of that partition's dead letters."""
    return place.removeprefix("kafka:").rpartition("/")[0] if place.startswith("kafka:") else None


def topic_id_place(topic: str, partition: int) -> str:
    """Of the topic that the partition's offset belongs to."""
    return f"kafka-id:{topic}/{partition}"


def start_place(topic: str) -> str:
    """Of the time from which a topic was first read, if that was not its beginning."""
    return f"kafka-from:{topic}"
