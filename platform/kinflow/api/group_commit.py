"""Sends the requests that arrive during one commit together in the next, and refuses more than it can hold."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from kinflow.home import Home
from kinflow.posting import MAX_POST_BYTES, MAX_POST_EVENTS, NotTakenError, hand_over
from kinflow_streams.errors import KinflowError
from kinflow_streams.sources.posted_batch import Outcome, Post

_ROOM_BYTES = 8 * MAX_POST_BYTES
_LEAST_BYTES = 2**15  # that a request counts for, which also limits their number
_EVENTS_AT_ONCE = 2 * MAX_POST_EVENTS

_Waiting = tuple[Post, asyncio.Future[Outcome]]


class TooManyWaitingError(KinflowError):
    pass


class GroupCommit:
    """For one event loop."""

    def __init__(self, home: Home, patience_seconds: float) -> None:
        self._home, self._patience_seconds, self._room = home, patience_seconds, _ROOM_BYTES
        self._waiting: deque[_Waiting] = deque()
        self._sender: asyncio.Task[None] | None = None

    @contextmanager
    def room_for(self, size: int) -> Iterator[None]:
        """To be held from before a body is read until it is answered."""
        if (size := max(size, _LEAST_BYTES)) > self._room:
            raise TooManyWaitingError("Too many events are waiting for the pipeline. Send these again shortly.")
        self._room -= size
        try:
            yield
        finally:
            self._room += size

    async def journal(self, post: Post) -> Outcome:
        self._waiting.append((post, outcome := asyncio.Future[Outcome]()))
        if not self._sender or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        return await asyncio.shield(outcome)

    async def _send_all(self) -> None:
        while batch := self._next_batch():
            try:
                posts = [post for post, _ in batch]
                outcomes = await asyncio.to_thread(hand_over, self._home, posts, self._patience_seconds)
            except Exception as error:
                for _, outcome in batch:
                    outcome.set_exception(error)
                while self._waiting:  # or each would wait as long again
                    not_taken = NotTakenError("The pipeline is not taking events now. Send them again shortly.")
                    self._waiting.popleft()[1].set_exception(not_taken)
            else:
                for (_, outcome), result in zip(batch, outcomes, strict=True):
                    outcome.set_result(result)

    def _next_batch(self) -> list[_Waiting]:
        batch, events = [], 0
        while self._waiting and events < _EVENTS_AT_ONCE:
            batch.append(self._waiting.popleft())
            events += len(batch[-1][0].messages)
        return batch
