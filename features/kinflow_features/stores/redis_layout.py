"""Which Redis servers hold the keys now, as the Sentinels or the cluster tell."""

import time
from array import array
from typing import NamedTuple

import redis

from kinflow_features.stores.redis_url import SENTINEL, SINGLE, Node, RedisAddress
from kinflow_features.stores.redis_wire import Connections

SLOTS = 2**14
_TRUSTED_SECONDS = 1.0  # a replaced master goes on answering for a while, so no error would tell
_UNANSWERED_SECONDS = 30.0
_ASKING_SECONDS = 2.0


class Layout(NamedTuple):
    nodes: list[Node]
    owners: "array[int]" = array("H")  # in a cluster, each slot's place in `nodes`; otherwise empty


class LayoutWatch:
    def __init__(self, address: RedisAddress) -> None:
        self._address, self._informants = address, address.seeds
        options = address.options | address.secrets
        if address.kind == SENTINEL:  # they have no databases, and a password of their own
            options = {name: value for name, value in options.items() if name.startswith("ssl")}
            options["password"] = address.secrets.get("sentinel_password")
        self._connections = Connections(options, _ASKING_SECONDS, _ASKING_SECONDS)
        self._layout = Layout(address.seeds) if address.kind == SINGLE else None
        self._trusted_until = 0.0

    def current(self) -> Layout:
        if not self._layout or (self._address.kind != SINGLE and time.monotonic() > self._trusted_until):
            try:
                self._layout, self._trusted_until = self._discover(), time.monotonic() + _TRUSTED_SECONDS
            except redis.RedisError:
                if not self._layout:
                    raise
                self._trusted_until = time.monotonic() + _UNANSWERED_SECONDS  # the servers may outlive their Sentinels
        return self._layout

    def doubt(self) -> None:
        self._trusted_until = 0.0

    def close(self) -> None:
        self._connections.close()

    def _discover(self) -> Layout:
        """Whoever answers is asked first the next time."""
        is_sentinel = self._address.kind == SENTINEL
        for informant in self._informants:
            try:
                layout = self._ask_sentinel(informant) if is_sentinel else self._ask_cluster(informant)
            except redis.RedisError as error:
                failure = error
            else:
                others = [*([] if is_sentinel else layout.nodes), *self._address.seeds]
                self._informants = list(dict.fromkeys([informant, *others]))
                return layout
        raise failure

    def _ask_sentinel(self, sentinel: Node) -> Layout:
        found = self._connections.ask(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._address.master)
        if not found:
            raise redis.ResponseError(f"The Sentinels know no master named {self._address.master!r}")
        return Layout([(found[0].decode(), int(found[1]))])

    def _ask_cluster(self, member: Node) -> Layout:
        places: dict[Node, int] = {}
        owners = array("H", [0]) * SLOTS  # a slot that nobody owns is refused by whichever node is asked
        for first, last, (host, port, *_), *_ in sorted(self._connections.ask(member, "CLUSTER", "SLOTS")):
            place = places.setdefault((host.decode() if host else member[0], port), len(places))
            owners[first : last + 1] = array("H", [place]) * (last + 1 - first)
        if not places:
            raise redis.ResponseError("The cluster has assigned no slots")
        return Layout(list(places), owners)
