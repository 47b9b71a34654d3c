"""A Jetstream server as a source. The journal's cursor says where to resume."""

import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress

import polars as pl
from websockets.exceptions import InvalidProxy, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from kinflow_streams import clock
from kinflow_streams.background import in_background
from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.formats import parse_messages
from kinflow_streams.errors import JetstreamUnavailableError
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.places import JETSTREAM_SOURCE
from kinflow_streams.sources.jetstream_cursor import JetstreamCursor
from kinflow_streams.sources.jetstream_options import JetstreamOptions

_READ_EVERY_SECONDS = 0.05  # at most: each read that gives something costs a commit
_MOST_MESSAGES = 10_000
_MOST_BYTES = 64 * 2**20
_QUIET_SECONDS = 3.0
_PAUSES = (0, 0.5, 1, 2, 5, 15, 30)  # in seconds, by the count of failures since the last new message
_FAILURES_BORNE = 3  # unless it outlasts outages


class JetstreamSocket:
    """If the options say to outlast outages, `outage` tells what it would have raised."""

    def __init__(self, options: JetstreamOptions, positions: Mapping[str, int]) -> None:
        self._options, self._cursor = options, JetstreamCursor(options, positions)
        self._opened_at, self._failures = clock.now(), 0
        self._read_at, self._heard_at = 0.0, time.monotonic()
        self._outage: str | None = None
        self.has_backlog = False
        self._connecting = self._connect()
        if not options.outlasts_outages and (error := self._connecting.exception()):
            raise self._unavailable(error)

    def read(self) -> tuple[list[Chunk], dict[str, int]]:
        """What has arrived, and the positions that it moves."""
        time.sleep(0 if self.has_backlog else max(0.0, self._read_at - time.monotonic()))
        self._read_at, self.has_backlog = time.monotonic() + _READ_EVERY_SECONDS, False
        fresh: list[tuple[bytes, int, int]] = []
        if not self._connecting.done():
            self._heard_at = time.monotonic()
            return [], {}
        try:
            connection = self._connecting.result()
            with suppress(TimeoutError):  # nothing more has arrived
                self._drain(connection, fresh)
        except (OSError, WebSocketException) as error:
            self._fail(error)
        if not fresh:
            return [], {}
        messages, times, received = zip(*fresh, strict=True)
        name = pl.lit(JETSTREAM_SOURCE + self._options.host)
        origins = pl.DataFrame({"position": times, "received": received}).with_columns(source=name, place=name)
        return [parse_messages(messages, origins, SourceMapping(format="jetstream"))], self._cursor.positions()

    def is_at_end(self) -> bool:
        """A live stream has no end, so: it has reached the time at which it was opened, or has gone quiet."""
        return self._cursor.time >= self._opened_at or self._read_at > self._heard_at + _QUIET_SECONDS

    @property
    def is_away(self) -> bool:
        """From a failure until a new message comes, or a connection has stayed open in silence."""
        return self._failures > 0 and self._read_at <= self._heard_at + _QUIET_SECONDS

    def outage(self) -> str | None:
        """What has failed since this was last asked."""
        outage, self._outage = self._outage, None
        return outage

    def close(self) -> None:
        self._connecting.add_done_callback(_hang_up)

    def _drain(self, connection: ClientConnection, fresh: list[tuple[bytes, int, int]]) -> None:
        size = 0
        for _ in range(_MOST_MESSAGES):
            message = connection.recv(timeout=0, decode=False)
            self._heard_at, size = time.monotonic(), size + len(message)
            if self._cursor.advance(message):
                fresh.append((message, self._cursor.time, clock.now()))
                self._failures = 0
            if size > _MOST_BYTES:
                break
        self.has_backlog = True

    def _connect(self) -> Future[ClientConnection]:
        url, pause = self._options.url(self._cursor.resume()), _PAUSES[min(self._failures, len(_PAUSES) - 1)]

        def reach() -> ClientConnection:
            time.sleep(pause)
            return connect(url, max_size=_MOST_BYTES, max_queue=_MOST_MESSAGES, close_timeout=1, legacy=True)

        return in_background(reach)

    def _fail(self, error: BaseException) -> None:
        self.close()
        self._failures, self._heard_at = self._failures + 1, time.monotonic()
        if not self._options.outlasts_outages and self._failures > _FAILURES_BORNE:
            raise self._unavailable(error) from None
        self._outage, self._connecting = str(self._unavailable(error)), self._connect()

    def _unavailable(self, error: BaseException) -> JetstreamUnavailableError:
        cause = error.msg if isinstance(error, InvalidURI | InvalidProxy) else error  # those quote a URL and its login
        return JetstreamUnavailableError(f"Jetstream at {self._options.host} failed: {cause}. Check the address.")


def _hang_up(connecting: Future[ClientConnection]) -> None:
    if not connecting.exception():
        connecting.result().close()
