"""Sends packed commands to several Redis servers at once, and parses the replies without a Python call for each."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import hiredis
import redis

from kinflow_features.stores.redis_url import Node

pack: Callable[[tuple[bytes | str, ...]], bytes] = hiredis.pack_command  # type: ignore[assignment]

_BYTES_AT_ONCE = 2**16  # the parser moves its whole buffer up now and then


class Commands(NamedTuple):
    packed: Iterable[bytes | memoryview]  # those for a cluster may be read twice
    size: int

    def apart(self) -> list[bytes]:
        parser = hiredis.Reader()
        parser.feed(b"".join(self.packed))
        return [pack(tuple(parser.gets())) for _ in range(self.size)]


class Replies(NamedTuple):
    values: list[Any]  # an error is a `ResponseError` among them
    errors: list[redis.ResponseError]


class Connections:
    """Safe to share between threads."""

    def __init__(self, options: Mapping[str, Any], connect_seconds: float, reply_seconds: float) -> None:
        self._options = {**options, "socket_connect_timeout": connect_seconds, "socket_timeout": reply_seconds}
        self._options["connection_class"] = redis.SSLConnection if self._options.pop("ssl", False) else redis.Connection
        self._pools: dict[Node, redis.ConnectionPool] = {}

    def exchange(self, shares: Mapping[Node, Commands]) -> dict[Node, Replies]:
        """No server gets its commands unless all are reached. All have theirs before any reply is read."""
        connections: dict[Node, Any] = {}
        try:
            for node in shares:
                connections[node] = (self._pools.get(node) or self._add_pool(node)).get_connection()
            for node, connection in connections.items():
                connection.send_packed_command(shares[node].packed)
            return {node: _receive(connections[node]._sock, commands.size) for node, commands in shares.items()}
        except BaseException:
            for connection in connections.values():
                connection.disconnect()  # unread replies must not reach its next user
            raise
        finally:
            for node, connection in connections.items():
                self._pools[node].release(connection)

    def ask(self, node: Node, *words: bytes | str) -> Any:
        values, errors = self.exchange({node: Commands([pack(words)], 1)})[node]
        if errors:
            raise errors[0]
        return values[0]

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.disconnect()

    def _add_pool(self, node: Node) -> redis.ConnectionPool:
        pool = redis.ConnectionPool(host=node[0], port=node[1], protocol=2, **self._options)
        return self._pools.setdefault(node, pool)


def _receive(socket: Any, count: int) -> Replies:
    values, errors = replies = Replies([], [])

    def note(message: str) -> redis.ResponseError:
        errors.append(redis.ResponseError(message))
        return errors[-1]

    parser = hiredis.Reader(protocolError=redis.InvalidResponse, replyError=note, notEnoughData=...)
    try:
        while len(values) < count:
            if not (data := socket.recv(_BYTES_AT_ONCE)):
                raise redis.ConnectionError("The server closed the connection")
            parser.feed(data)
            values.extend(iter(parser.gets, ...))
    except OSError as error:
        raise redis.ConnectionError(f"No reply came ({error})") from None
    return replies
