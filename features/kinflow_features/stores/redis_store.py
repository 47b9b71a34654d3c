"""Writes Feast's Redis hashes in bulk. Valkey is the same."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from kinflow_features.serving.views import Update
from kinflow_features.stores.naming import Naming
from kinflow_features.stores.redis_commands import HashCommands, Keyed
from kinflow_features.stores.redis_layout import Layout
from kinflow_features.stores.redis_packing import pack_commands
from kinflow_features.stores.redis_reader import RedisReader
from kinflow_features.stores.redis_slots import slots_of, witnesses
from kinflow_features.stores.redis_url import CLUSTER, Node, RedisAddress
from kinflow_features.stores.redis_wire import Commands, pack
from kinflow_streams.texts import Texts


class RedisStore(RedisReader):
    """All views of an entity share one hash, perhaps with another team's: fields are removed, never keys."""

    def __init__(self, address: RedisAddress, naming: Naming) -> None:
        super().__init__(address, naming)
        self._marker_key = f"kinflow:marker:{naming.owner}:"
        self._is_cluster = address.kind == CLUSTER

    def write(self, updates: Sequence[Update], now: int, marker: bytes, slot: str = "") -> bytes | None:
        """In a cluster every node has copies of the marker. Unless all were the same, there was none."""
        layout, changes = self._servers.layout(), HashCommands(updates, self._naming, self._project, now)
        keys = pa.array(witnesses(self._marker_key + slot, layout), pa.large_binary())
        swaps = keys, pack_commands([b"GETSET", keys, marker])
        if self._is_cluster:
            shares = _by_node([*changes, swaps], layout)
        else:
            packed = (_bytes_of(some) for _, some in chain(changes, [swaps]))
            shares = {layout.nodes[0]: Commands(packed, len(changes) + len(keys))}
        replies = self._servers.send(shares)
        found = {old for node, some in _by_node([swaps], layout).items() for old in replies[node][-some.size :]}
        return _agreed(found)

    def read_marker(self, slot: str = "") -> bytes | None:
        keys = witnesses(self._marker_key + slot, self._servers.layout())
        return _agreed(set(self._servers.send_by_key(keys, [pack((b"GET", key)) for key in keys])))

    def scrub(self) -> None:
        """The server's own files are out of reach."""


def _agreed(markers: set[bytes | None]) -> bytes | None:
    return markers.pop() if len(markers) == 1 else None


def _by_node(batches: Sequence[Keyed], layout: Layout) -> dict[Node, Commands]:
    """Each node's commands keep their order."""
    shares: defaultdict[Node, list[pa.Array]] = defaultdict(list)
    owners = np.asarray(layout.owners)
    for keys, batch in batches:
        if len(layout.nodes) == 1:
            shares[layout.nodes[0]].append(batch)
            continue
        places = owners[slots_of(keys)]
        for place in np.flatnonzero(np.bincount(places)):
            shares[layout.nodes[place]].append(batch.filter(places == place))
    return {node: Commands(list(map(_bytes_of, some)), sum(map(len, some))) for node, some in shares.items()}


def _bytes_of(batch: pa.Array) -> memoryview:
    offsets, data = Texts.from_arrow(batch)
    return data[offsets[0] : offsets[-1]].data
