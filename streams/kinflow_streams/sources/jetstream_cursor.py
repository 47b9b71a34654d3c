"""A place in a Jetstream: a time, and how many messages of that very time were read."""

import zlib
from collections.abc import Mapping

import msgspec

from kinflow_streams import clock
from kinflow_streams.decoding.times import format_time
from kinflow_streams.errors import OffsetGapError
from kinflow_streams.places import JETSTREAM_HOST, JETSTREAM_TIES, JETSTREAM_TIME
from kinflow_streams.sources.jetstream_options import JetstreamOptions

_CLOCKS_DIFFER = 10 * clock.SECOND  # at most, we assume, between the times that two servers give one event
_LONGEST_SILENCE = 60 * clock.SECOND


class _Timed(msgspec.Struct):
    time_us: int


class JetstreamCursor:
    def __init__(self, options: JetstreamOptions, positions: Mapping[str, int]) -> None:
        self._options, self._host = options, zlib.crc32(options.host.encode())
        self.time, self._ties = positions.get(JETSTREAM_TIME) or options.start or 0, positions.get(JETSTREAM_TIES, 0)
        if self.time and positions.get(JETSTREAM_HOST, self._host) != self._host:
            self.time, self._ties = self.time - _CLOCKS_DIFFER, 0
        self._resumed_at = self._heard = (0, 0)

    def positions(self) -> dict[str, int]:
        return {JETSTREAM_TIME: self.time, JETSTREAM_TIES: self._ties, JETSTREAM_HOST: self._host}

    def resume(self) -> int | None:
        """What to ask a new connection for. It takes in the last message read, to show that the server still has it."""
        self._resumed_at, self._heard = (self.time, self._ties), (0, 0)
        return self.time - 1 if self.time else None

    def advance(self, message: bytes) -> bool:
        """Whether it is new. A server may send a late message, so only those up to the resumption are known as old."""
        last, ties = self._heard
        time = _time_of(message) or last
        if time and not last:
            self._check_gap(time)
        self._heard = (time, ties + 1 if time == last else 1)
        if is_new := self._heard > self._resumed_at:
            self.time, self._ties = self._heard
        return is_new

    def _check_gap(self, first: int) -> None:
        if self.time and first > self.time + _LONGEST_SILENCE and not self._options.accept_gap:
            raise OffsetGapError(
                f"Jetstream at {self._options.host} was asked for events from {format_time(self.time)}, and has them "
                f"only from {format_time(first)}. Run once with --accept-gap to go on from there."
            )


def _time_of(message: bytes) -> int | None:
    try:
        time = msgspec.json.decode(message, type=_Timed).time_us
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return time if 0 < time < clock.now() + clock.DAY else None
