"""The network as of the journal's last commit, for jobs that need all of it at once."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from kinflow_features.scores.batch import FixedGraph
from kinflow_features.sharding.routing import ROUTED_COLUMNS, route
from kinflow_features.state.graph import FOLLOWS
from kinflow_features.state.hashtags import Hashtags
from kinflow_features.state.messages import PostChanges
from kinflow_features.state.network import Network
from kinflow_streams import clock
from kinflow_streams.arrays import Ints
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import group_parts, read_parts


@dataclass(frozen=True)
class Snapshot:
    """Every array has a row for each user, in order of id, so the same events give the same arrays in any home."""

    graph: FixedGraph
    labels: Ints
    activity: Ints  # a column for each `Measure`

    @classmethod
    def load(cls, journal: Journal) -> "Snapshot":
        network = _replayed(journal)
        users, graph = network.users, network.graph
        order = pc.sort_indices(users.names.texts.take(np.arange(len(users))).to_arrow()).to_numpy().astype(np.int64)
        place = np.argsort(order).astype(np.int32)
        rows, columns, bits = graph.links.items(order)
        is_follow = bits & FOLLOWS > 0
        ends = place[rows[is_follow]], place[columns[is_follow] // 2]  # the one shard owns both ends
        follows = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(len(order), len(order)))
        return cls(FixedGraph(users.names.keys[order], follows), users.labels[order], network.activity.counts[order])


def _replayed(journal: Journal) -> Network:
    """Through a shard's own code, so that events mean here exactly what they mean in the stream. Tags stay unpaired."""
    network = Network(Hashtags(0, 1, clock.DAY), clock.now())
    for parts in group_parts(journal.parts()):
        (batch,) = route(read_parts(parts, ROUTED_COLUMNS), journal.header.seed, 1)
        for effect in [*network.erase(batch.erased), *network.apply(batch, 0)]:
            if not isinstance(effect, PostChanges):
                network.absorb(effect)
        network.take_changes()
    return network
