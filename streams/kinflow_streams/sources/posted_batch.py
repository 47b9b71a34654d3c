"""Posted events on their way to the pipeline, and its answers."""

import msgspec


class Post(msgspec.Struct):
    """One request."""

    messages: list[bytes]
    received: int  # the time of the events that have none
    key: int | None = None  # the same for a retry


class Batch(msgspec.Struct):
    """Requests that share a commit."""

    id: int
    posts: list[Post]


class Reject(msgspec.Struct):
    """An event that went to the dead letters. The request's first has index 0."""

    index: int
    cause: str


class Outcome(msgspec.Struct):
    """`repeated` is true if the request was journaled before, under the same key, and so changed nothing now."""

    accepted: int
    rejected: int = 0
    rejects: list[Reject] = []
    repeated: bool = False
