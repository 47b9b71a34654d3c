"""One Redis server, the master that Sentinels name, or a cluster, behind one interface."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import redis
from redis.crc import key_slot

from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_features.stores.redis_layout import Layout, LayoutWatch
from kinflow_features.stores.redis_url import CLUSTER, Node, RedisAddress
from kinflow_features.stores.redis_wire import Commands, Connections, pack

_MOST_REDIRECTS = 5
_ASKING = pack(("ASKING",))


class RedisServers:
    def __init__(self, address: RedisAddress, timeout_seconds: float) -> None:
        options = {name: v for name, v in (address.options | address.secrets).items() if name != "sentinel_password"}
        self._address, self._watch = address, LayoutWatch(address)
        self._connections = Connections(options, 5, timeout_seconds)

    def layout(self, anew: bool = False) -> Layout:
        if anew:
            self._watch.doubt()
        with self._reaching():
            return self._watch.current()

    def send(self, shares: Mapping[Node, Commands]) -> dict[Node, list[Any]]:
        """Each node's replies, in the order of its commands. Any error reply is raised."""
        with self._reaching():
            return self._send(shares, _MOST_REDIRECTS)

    def send_by_key(self, keys: Sequence[bytes], commands: Sequence[bytes]) -> list[Any]:
        """The replies, in order."""
        nodes, owners = self.layout()
        if len(nodes) == 1:
            return self.send({nodes[0]: Commands([b"".join(commands)], len(commands))})[nodes[0]]
        with self._reaching():
            return self._send_each([nodes[owners[key_slot(key)]] for key in keys], commands, _MOST_REDIRECTS)

    def ask(self, node: Node, *words: bytes | str) -> Any:
        with self._reaching():
            return self._connections.ask(node, *words)

    def close(self) -> None:
        self._connections.close()
        self._watch.close()

    def _send(self, shares: Mapping[Node, Commands], redirects: int) -> dict[Node, list[Any]]:
        replies = self._connections.exchange(shares)
        for node, (values, errors) in replies.items():
            if errors:
                self._follow_redirects(node, shares[node], values, redirects)
        return {node: values for node, (values, _) in replies.items()}

    def _send_each(self, nodes: Sequence[Node], commands: Sequence[bytes], redirects: int) -> list[Any]:
        grouped: defaultdict[Node, list[bytes]] = defaultdict(list)
        for node, command in zip(nodes, commands, strict=True):
            grouped[node].append(command)
        shares = {node: Commands([b"".join(some)], len(some)) for node, some in grouped.items()}
        replies = {node: iter(values) for node, values in self._send(shares, redirects).items()}
        return [next(replies[node]) for node in nodes]

    def _follow_redirects(self, node: Node, commands: Commands, values: list[Any], redirects: int) -> None:
        """Replace the replies that say a key is on another node of the cluster with that node's."""
        targets = {}
        for n, value in enumerate(values):
            if not isinstance(value, redis.ResponseError):
                continue
            if not str(value).startswith(("MOVED ", "ASK ")) or not redirects:
                raise value
            if self._address.kind != CLUSTER:
                raise redis.ResponseError("It is a cluster, whose URL starts with redis+cluster://")
            host, _, port = str(value).split()[-1].rpartition(":")
            targets[n] = (host or node[0], int(port))
        apart = commands.apart()
        # A node that is still receiving a slot takes a command for it only after ASKING.
        nodes = list(chain.from_iterable((target, target) for target in targets.values()))
        again = list(chain.from_iterable((_ASKING, apart[n]) for n in targets))
        for n, value in zip(targets, self._send_each(nodes, again, redirects - 1)[1::2], strict=True):
            values[n] = value

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            self._watch.doubt()
            cause = str(error).rstrip(". ")
            for secret in self._address.secrets.values():  # a server repeats the arguments of a command that it lacks
                cause = cause.replace(secret, "***")
            raise StoreUnavailableError(f"Redis failed: {cause}. Check the `redis` setting and the server.") from None
