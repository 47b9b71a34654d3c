"""Reads Feast's Redis hashes: one command for each id, however many views it asks for."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

import hiredis
import mmh3
import redis
from google.protobuf.timestamp_pb2 import Timestamp

from kinflow_features.serving.entity_key import entity_ids, entity_key_prefix, entity_keys
from kinflow_features.serving.reader import Selection, Stored, StoreUnavailableError
from kinflow_features.serving.views import View

_pack: Callable[[tuple[bytes | str, ...]], bytes] = hiredis.pack_command  # type: ignore[assignment]
_EPOCH = datetime.fromtimestamp(0, UTC)


class RedisReader:
    reports_missing_rows = False

    def __init__(self, url: str, project: str, timeout_seconds: float = 60) -> None:
        self._client = redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=timeout_seconds)
        self._project = project.encode()

    def read(self, selections: Sequence[Selection], ids: Sequence[str], stamped: bool = False) -> list[Stored]:
        before, after = _around_key(tuple((view.name, features) for view, features in selections), stamped)
        project, more = self._project, len(self._project)
        keys = entity_keys(selections[0].view.entity, ids)
        commands = [b"%b%d\r\n%b%b%b" % (before, len(key) + more, key, project, after) for key in keys]
        columns = zip(*self._send([b"".join(commands)], len(ids)), strict=True)
        return [Stored(list(islice(columns, len(names))), next(columns) if stamped else ()) for _, names in selections]

    def ids(self, entity: str) -> Iterator[list[str]]:
        """Those of all the entity's views. SCAN may give one twice."""
        pattern, cursor, ids = entity_key_prefix(entity) + b"*" + self._project, 0, []
        while True:
            with self._reaching():
                cursor, keys = self._client.scan(cursor, pattern, 10_000)  # type: ignore[misc]
            # Another project's name may end with ours; then what is left is no key, and is skipped.
            ids += entity_ids(entity, [key.removesuffix(self._project) for key in keys])
            if ids and (not cursor or len(ids) >= 100_000):
                yield ids
                ids = []
            if not cursor:
                return

    def distinct_ids(self, view: View, at_once: int) -> Iterator[list[str]]:
        # A nameless database sorts on disk and vanishes, so the repeats go without every id being in memory.
        with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
            scratch.execute("CREATE TABLE found (id TEXT)")
            for ids in self.ids(view.entity):
                scratch.executemany("INSERT INTO found VALUES (?)", zip(ids))
            distinct = scratch.execute("SELECT id FROM found GROUP BY id")
            while some := distinct.fetchmany(at_once):
                yield [id for (id,) in some]

    @staticmethod
    def time_of(stamp: bytes) -> datetime:
        parsed = Timestamp.FromString(stamp)
        return _EPOCH + timedelta(0, parsed.seconds, parsed.nanos // 1000)

    def close(self) -> None:
        self._client.close()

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


def hash_field(view: str, feature: str) -> bytes:
    return mmh3.hash(f"{view}:{feature}", signed=False).to_bytes(4, "little")


@lru_cache(1024)
def _around_key(selections: tuple[tuple[str, tuple[str, ...]], ...], stamped: bool) -> tuple[bytes, bytes]:
    """An HMGET in Redis's wire format: up to its key's length, and from its key's end."""
    fields: list[bytes] = []
    for view, features in selections:
        fields += [hash_field(view, feature) for feature in features] + [f"_ts:{view}".encode()] * stamped
    before, _, after = _pack((b"HMGET", b"?", *fields)).partition(b"1\r\n?")
    return before, after
