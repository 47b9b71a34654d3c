"""Hands events to the running pipeline, from any process that shares the home."""

import hashlib
import secrets
import time

import msgspec

from kinflow.home import Home
from kinflow.inbox import Inbox, Posted
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import is_locked
from kinflow_streams.sources.posted_batch import Batch, Outcome, Post

MAX_POST_BYTES = 8 * 2**20
MAX_POST_EVENTS = 50_000


class TooLargeError(KinflowError):
    pass


class NotTakenError(KinflowError):
    """No event was taken, so the request is safe to repeat."""


class UnconfirmedError(KinflowError):
    """The events may be in the journal. With a key, the request is safe to repeat."""


def post_of(messages: list[bytes], idempotency_key: str | None) -> Post:
    """A key that is used again for other events must not lose them, so the events are part of it."""
    if len(messages) > MAX_POST_EVENTS or sum(map(len, messages)) > MAX_POST_BYTES:
        raise TooLargeError(f"A request may have {MAX_POST_EVENTS:,} events in {MAX_POST_BYTES:,} bytes. Split it.")
    if not idempotency_key:
        return Post(messages, clock.now())
    digest = hashlib.sha256(msgspec.msgpack.encode([idempotency_key, messages])).digest()
    return Post(messages, clock.now(), int.from_bytes(digest[:8]) >> 1)


def require_pipeline(home: Home) -> None:
    if not is_locked(home.run_lock):
        raise NotTakenError("No pipeline is running on this home. Start `kinflow run`, and send the events again.")


def hand_over(home: Home, posts: list[Post], patience_seconds: float) -> list[Outcome]:
    """Returns once they are in the journal. Either way, no copy of them stays in the inbox."""
    require_pipeline(home)
    batch, deadline = msgspec.msgpack.encode(Batch(secrets.randbits(63), posts)), time.monotonic() + patience_seconds

    def is_heard() -> bool:
        return time.monotonic() < deadline and is_locked(home.run_lock)

    try:
        with Inbox(home.inbox).open(Posted(), is_heard, batch) as answer:
            if answer:
                return msgspec.convert(answer, list[Outcome])
        cause = "The pipeline has stopped" if time.monotonic() < deadline else "The pipeline did not answer in time"
    except OSError as error:
        cause = f"The home's inbox failed ({error.strerror})"
    raise UnconfirmedError(f"{cause}. It may have the events: send them again with the same idempotency key.")
