"""Writes Feast's Redis hashes in bulk. Valkey is the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinflow_features.serving import encoding
from kinflow_features.serving.encoding import join
from kinflow_features.serving.naming import Naming
from kinflow_features.serving.redis_layout import Layout
from kinflow_features.serving.redis_reader import RedisReader, hash_field
from kinflow_features.serving.redis_slots import slots_of, witnesses
from kinflow_features.serving.redis_url import CLUSTER, Node, RedisAddress
from kinflow_features.serving.redis_wire import Commands, pack
from kinflow_features.serving.views import Update, View
from kinflow_streams.texts import Texts

Keyed = tuple[pa.Array, pa.Array]  # keys, and a command for each


class RedisStore(RedisReader):
    """All views of an entity share one hash, perhaps with another team's: fields are removed, never keys."""

    def __init__(self, address: RedisAddress, naming: Naming) -> None:
        super().__init__(address, naming)
        self._marker_key = f"kinflow:marker:{naming.owner}:"
        self._is_cluster = address.kind == CLUSTER

    def write(self, updates: Sequence[Update], now: int, marker: bytes, slot: str = "") -> bytes | None:
        """In a cluster every node has copies of the marker. Unless all were the same, there was none."""
        layout, stamp = self._servers.layout(), encoding.timestamp(now)
        keys = pa.array(witnesses(self._marker_key + slot, layout), pa.large_binary())
        swaps = keys, _commands(b"GETSET", keys, marker)
        batches = chain((keyed for update in updates for keyed in self._changes(update, stamp)), [swaps])
        if self._is_cluster:
            shares = _by_node(list(batches), layout)
        else:  # the server works on one view while the next is encoded
            size = sum(len(update.rows) + len(update.removed) for update in updates) + len(keys)
            shares = {layout.nodes[0]: Commands((_bytes_of(commands) for _, commands in batches), size)}
        replies = self._servers.send(shares)
        found = {old for node, some in _by_node([swaps], layout).items() for old in replies[node][-some.size :]}
        return _agreed(found)

    def read_marker(self, slot: str = "") -> bytes | None:
        keys = witnesses(self._marker_key + slot, self._servers.layout())
        return _agreed(set(self._servers.send_by_key(keys, [pack((b"GET", key)) for key in keys])))

    def scrub(self) -> None:
        """The server's own files are out of reach."""

    def _changes(self, update: Update, stamp: bytes) -> Iterator[Keyed]:
        name = self._naming.view(view := update.shape)
        fields, stamp_field = [hash_field(name, f.name) for f in view.features], f"_ts:{name}".encode()
        if len(update.rows):
            ids, *features = update.rows.columns
            pairs = [item for pair in zip(fields, map(encoding.values, features), strict=True) for item in pair]
            yield (keys := self._keys(view, ids)), _commands(b"HSET", keys, *pairs, stamp_field, stamp)
        if len(update.removed):
            yield (keys := self._keys(view, update.removed)), _commands(b"HDEL", keys, *fields, stamp_field)

    def _keys(self, view: View, ids: pa.Array) -> pa.Array:
        return join(encoding.entity_keys(self._naming.key(view.entity), ids), self._project)


def _agreed(markers: set[bytes | None]) -> bytes | None:
    return markers.pop() if len(markers) == 1 else None


def _by_node(batches: Sequence[Keyed], layout: Layout) -> dict[Node, Commands]:
    """Each node's commands keep their order."""
    shares: defaultdict[Node, list[pa.Array]] = defaultdict(list)
    owners = np.asarray(layout.owners)
    for keys, commands in batches:
        if len(layout.nodes) == 1:
            shares[layout.nodes[0]].append(commands)
            continue
        places = owners[slots_of(keys)]
        for place in np.flatnonzero(np.bincount(places)):
            shares[layout.nodes[place]].append(commands.filter(places == place))
    return {node: Commands(list(map(_bytes_of, some)), sum(map(len, some))) for node, some in shares.items()}


def _bytes_of(commands: pa.Array) -> memoryview:
    offsets, data = Texts.from_arrow(commands)
    return data[offsets[0] : offsets[-1]].data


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
