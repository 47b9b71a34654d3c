"""The network as of the journal's last commit, for jobs that need all of it at once."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_features.options import FeatureOptions
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.sharding.routing import ROUTED_COLUMNS, route
from kinflow_features.sharding.shard import Shard
from kinflow_features.state.graph import FOLLOWS
from kinflow_streams import clock
from kinflow_streams.arrays import Ints, Mask
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import group_parts, read_parts


@dataclass(frozen=True)
class Snapshot:
    """Every array has a row for each user, in order of key."""

    graph: FixedGraph
    labels: Ints
    opted_out: Mask

    @classmethod
    def load(cls, journal: Journal) -> "Snapshot":
        """Replays the journal through one shard, so that events mean here exactly what they mean in the stream."""
        shard = Shard(0, 1, FeatureOptions(), clock.now())
        columns = [name for name in ROUTED_COLUMNS if name != "tags"]
        for parts in group_parts(journal.parts()):
            events = read_parts(parts, columns).with_columns(tags=pl.lit(None, pl.List(pl.String)))
            shard.absorb(*shard.apply([0], *route(events, journal.header.seed, 1)))
        users, graph = shard.network.users, shard.network.graph
        order = np.argsort(users.names.keys)
        place = np.argsort(order).astype(np.int32)
        rows, contacts, bits = graph.links.items(order)
        is_follow = bits & FOLLOWS > 0
        ends = place[rows[is_follow]], place[users.names.find(graph.contacts.keys)][contacts[is_follow]]
        follows = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(len(order), len(order)))
        return cls(
            FixedGraph(users.names.keys[order], follows), users.labels[order], users.declared["opted_out"][order]
        )
