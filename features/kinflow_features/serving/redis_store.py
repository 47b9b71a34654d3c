"""Writes Feast's Redis hashes in bulk. Valkey is the same."""

from collections.abc import Callable, Sequence

import hiredis
import pyarrow as pa
import pyarrow.compute as pc

from kinflow_features.serving import encoding
from kinflow_features.serving.encoding import join
from kinflow_features.serving.redis_reader import RedisReader, hash_field
from kinflow_features.serving.views import VIEWS, Update, View
from kinflow_streams.texts import Texts

_pack: Callable[[tuple[bytes | str, ...]], bytes] = hiredis.pack_command  # type: ignore[assignment]


class RedisStore(RedisReader):
    """All views of an entity share one hash, perhaps with another team's: fields are removed, never keys."""

    def __init__(self, url: str, project: str) -> None:
        super().__init__(url, project)
        self._marker_key = f"kinflow:marker:{project}:"

    def write(self, updates: Sequence[Update], now: int, marker: bytes, slot: str = "") -> bytes | None:
        stamp = encoding.timestamp(now)
        commands = []
        for update in updates:
            view = VIEWS[update.view]
            fields, stamp_field = [hash_field(view.name, f.name) for f in view.features], f"_ts:{view.name}".encode()
            ids, *features = update.rows.columns
            pairs = [item for pair in zip(fields, map(encoding.values, features), strict=True) for item in pair]
            commands.append(_commands(b"HSET", self._keys(view, ids), *pairs, stamp_field, stamp))
            commands.append(_commands(b"HDEL", self._keys(view, update.removed), *fields, stamp_field))
        packed = (Texts.from_arrow(some) for some in commands if len(some))
        payload = [data[offsets[0] : offsets[-1]].data for offsets, data in packed]
        swap = _pack((b"GETSET", self._marker_key + slot, marker))
        before: bytes | None = self._send([*payload, swap], sum(map(len, commands)) + 1)[-1]
        return before

    def read_marker(self, slot: str = "") -> bytes | None:
        with self._reaching():
            marker = self._client.get(self._marker_key + slot)
        return marker if isinstance(marker, bytes) else None

    def scrub(self) -> None:
        """The server's own files are out of reach."""

    def _keys(self, view: View, ids: pa.Array) -> pa.Array:
        return join(encoding.entity_keys(view.entity, ids), self._project)


def _commands(*arguments: bytes | pa.Array) -> pa.Array:
    """One command for each row, in Redis's wire format."""
    pieces: list[bytes | pa.Array] = []
    constant = b"*%d\r\n" % len(arguments)
    for argument in arguments:
        if isinstance(argument, bytes):
            constant += b"$%d\r\n%b\r\n" % (len(argument), argument)
        else:
            pieces += [constant + b"$", pc.binary_length(argument).cast(pa.large_string()), b"\r\n", argument]
            constant = b"\r\n"
    return join(*pieces, constant)
