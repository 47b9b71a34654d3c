"""Writes Feast's Redis hashes in bulk. Valkey is the same."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import hiredis
import mmh3
import pyarrow as pa
import pyarrow.compute as pc
import redis

from kinflow_features.serving import encoding
from kinflow_features.serving.encoding import join
from kinflow_features.serving.entity_key import entity_id, entity_key, entity_key_prefix
from kinflow_features.serving.online_store import StoreUnavailableError
from kinflow_features.serving.views import VIEWS, Update, View
from kinflow_streams.texts import Texts

_pack: Callable[[tuple[bytes | str, ...]], bytes] = hiredis.pack_command  # type: ignore[assignment]


class RedisStore:
    """All views of an entity share one hash, perhaps with another team's: fields are removed, never keys."""

    def __init__(self, url: str, project: str) -> None:
        self._client = redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=60)
        self._project = project.encode()
        self._marker_key = f"kinflow:marker:{project}:"

    def write(self, updates: Sequence[Update], now: int, marker: bytes) -> bytes | None:
        stamp = encoding.timestamp(now)
        commands = []
        for update in updates:
            view = VIEWS[update.view]
            fields, stamp_field = [_field(view, f.name) for f in view.features], f"_ts:{view.name}".encode()
            ids, *features = update.rows.columns
            pairs = [item for pair in zip(fields, map(encoding.values, features), strict=True) for item in pair]
            commands.append(_commands(b"HSET", self._keys(view, ids), *pairs, stamp_field, stamp))
            commands.append(_commands(b"HDEL", self._keys(view, update.removed), *fields, stamp_field))
        packed = (Texts.from_arrow(some) for some in commands if len(some))
        payload = [data[offsets[0] : offsets[-1]].data for offsets, data in packed]
        swap = _pack((b"GETSET", self._marker_key, marker))
        before: bytes | None = self._send([*payload, swap], sum(map(len, commands)) + 1)[-1]
        return before

    def read(self, view: View, ids: Sequence[str], features: Sequence[str]) -> list[Sequence[bytes | None]]:
        fields = [_field(view, feature) for feature in features]
        commands = (_pack((b"HMGET", entity_key(view.entity, id) + self._project, *fields)) for id in ids)
        return self._send([b"".join(commands)], len(ids))

    def ids(self, entity: str) -> Iterator[list[str]]:
        with self._reaching():
            keys = self._client.scan_iter(match=entity_key_prefix(entity) + b"*" + self._project, count=10_000)
            while some := [key.removesuffix(self._project) for key in islice(keys, 200_000)]:
                # Another project's name may end with ours; then what is left is no key.
                yield [id for key in some if entity_key(entity, id := entity_id(entity, key)) == key]

    def read_marker(self) -> bytes | None:
        with self._reaching():
            marker = self._client.get(self._marker_key)
        return marker if isinstance(marker, bytes) else None

    def close(self) -> None:
        self._client.close()

    def _keys(self, view: View, ids: pa.Array) -> pa.Array:
        return join(encoding.entity_keys(view.entity, ids), self._project)

    def _send(self, packed: Sequence[bytes | memoryview], commands: int) -> list[Any]:
        pool = self._client.connection_pool
        with self._reaching():
            connection: Any = pool.get_connection()
            try:
                connection.send_packed_command(packed)
                return [connection.read_response() for _ in range(commands)]
            except BaseException:
                connection.disconnect()  # unread replies must not reach its next user
                raise
            finally:
                pool.release(connection)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            raise StoreUnavailableError(
                f"Redis failed: {str(error).rstrip('.')}. Check the `redis` setting and the server."
            ) from error


def _field(view: View, feature: str) -> bytes:
    return mmh3.hash(f"{view.name}:{feature}", signed=False).to_bytes(4, "little")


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
