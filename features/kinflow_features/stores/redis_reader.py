"""Reads Feast's Redis hashes: one command for each id, however many views it asks for."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice

import mmh3
from google.protobuf.timestamp_pb2 import Timestamp

from kinflow_features.serving.views import View
from kinflow_features.stores.entity_key import entity_ids, entity_key_prefix, entity_keys
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.reader import Selection, Stored
from kinflow_features.stores.redis_servers import RedisServers
from kinflow_features.stores.redis_url import Node, RedisAddress
from kinflow_features.stores.redis_wire import pack

_EPOCH = datetime.fromtimestamp(0, UTC)


class RedisReader:
    reports_missing_rows = False

    def __init__(self, address: RedisAddress, naming: Naming, timeout_seconds: float = 60) -> None:
        self._servers = RedisServers(address, timeout_seconds)
        self._naming, self._project = naming, naming.project.encode()

    def read(self, selections: Sequence[Selection], ids: Sequence[str], stamped: bool = False) -> list[Stored]:
        naming = self._naming
        before, after = _around_key(tuple((naming.view(view), features) for view, features in selections), stamped)
        keys = [key + self._project for key in entity_keys(naming.key(selections[0].view.entity), ids)]
        commands = [b"%b%d\r\n%b%b" % (before, len(key), key, after) for key in keys]
        columns = zip(*self._servers.send_by_key(keys, commands), strict=True)
        return [Stored(list(islice(columns, len(names))), next(columns) if stamped else ()) for _, names in selections]

    def ids(self, entity: str) -> Iterator[list[str]]:
        """Those of all the entity's views. SCAN may give one twice."""
        layout = self._servers.layout(anew=True)
        for node in layout.nodes:
            yield from self._ids_on(node, entity)
        # A key that moved to a node that was already scanned has been missed. A resharding moves it only once.
        if (later := self._servers.layout(anew=True)) != layout:
            for node in later.nodes:
                yield from self._ids_on(node, entity)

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
        self._servers.close()

    def _ids_on(self, node: Node, entity: str) -> Iterator[list[str]]:
        join_key = self._naming.key(entity)
        pattern, cursor, ids = entity_key_prefix(join_key) + b"*" + self._project, b"0", []
        while True:
            cursor, keys = self._servers.ask(node, "SCAN", cursor, "MATCH", pattern, "COUNT", "10000")
            # Another project's name may end with ours; then what is left is no key, and is skipped.
            ids += entity_ids(join_key, [key.removesuffix(self._project) for key in keys])
            if ids and (cursor == b"0" or len(ids) >= 100_000):
                yield ids
                ids = []
            if cursor == b"0":
                return


def hash_field(view: str, feature: str) -> bytes:
    return mmh3.hash(f"{view}:{feature}", signed=False).to_bytes(4, "little")


@lru_cache(1024)
def _around_key(selections: tuple[tuple[str, tuple[str, ...]], ...], stamped: bool) -> tuple[bytes, bytes]:
    """An HMGET in Redis's wire format: up to its key's length, and from its key's end."""
    fields: list[bytes] = []
    for view, features in selections:
        fields += [hash_field(view, feature) for feature in features] + [f"_ts:{view}".encode()] * stamped
    before, _, after = pack((b"HMGET", b"?", *fields)).partition(b"1\r\n?")
    return before, after
