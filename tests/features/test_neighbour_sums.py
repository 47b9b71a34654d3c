from dataclasses import dataclass

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from kinflow_features.models import Models
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.scores.signal import Direction
from kinflow_streams.events import column_keys
from support.histories import batched_histories
from support.local import SEED, LocalPipeline
from support.naive import NaiveNetwork


@dataclass(frozen=True)
class Echo:
    """Depends on the user, their degrees and their earlier sums."""

    direction: Direction
    width: int
    steps: int
    tolerance, settled_tolerance = 0.3, 0

    def values(self, users, sums):
        own = users.keys % 7 + np.log1p(users.degrees @ [1, 2, 3])
        return np.tanh(sums.sum(axis=1) / 50) + own[:, None] * np.arange(1, self.width + 1)


@dataclass(frozen=True)
class Summing:
    signals: list
    version = "1"


def sums_by_key(shard, signal):
    users, (sums,) = shard.spreading.inputs(np.arange(len(shard.network.users), dtype=np.int32), [signal])
    return dict(zip(users.keys.tolist(), sums, strict=True))


@given(
    batched_histories(types=("follow", "unfollow", "erase")),
    st.integers(1, 3),
    st.builds(Echo, st.sampled_from(Direction), st.integers(1, 3), st.integers(1, 4)),
    st.integers(0, 3),
)
def test_streamed_sums_equal_sparse_products(batches, shards, signal, promoted_at):
    pipeline = LocalPipeline(shards)
    for n, batch in enumerate(batches):
        if n == min(promoted_at, len(batches) - 1):
            pipeline.cluster.use(Models(Summing([signal])))
        pipeline.send(batch)
    pipeline.cluster.spread(exact=True)
    streamed = {key: sums for part in pipeline.cluster.each(sums_by_key, signal) for key, sums in part.items()}

    follows = list(NaiveNetwork([event for batch in batches for event in batch]).follows)
    keys = np.array(sorted(streamed), np.int64)
    ends = [
        np.searchsorted(keys, column_keys(pl.Series([f[n] for f in follows], dtype=pl.String), SEED)) for n in (0, 1)
    ]
    graph = FixedGraph(keys, sparse.csr_array((np.ones(len(follows), np.float32), ends), shape=(len(keys),) * 2))
    for key, expected in zip(
        keys.tolist(), graph.sums(signal, np.zeros((len(keys), 3), np.int8), np.arange(len(keys))), strict=True
    ):
        np.testing.assert_allclose(streamed[key], expected, atol=1e-3, rtol=1e-5)
