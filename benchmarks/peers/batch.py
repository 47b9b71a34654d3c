"""Follower counts and Algorithm 1 by SciPy, and from there to Feast by `materialize`."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from feast.types import Array, Float32, Float64, Int64
from scipy import sparse

from kinflow_features.labels import AGE_EDGES, SHARES
from peers.feast_store import store_with_view


class Graph:
    def __init__(self, history):
        events = pl.read_parquet(history, columns=["type", "follower", "followee", "user", "gender", "age"])
        follows, labels = events.filter(type="follow"), events.filter(type="label")
        self.ids = pl.concat([follows["follower"], follows["followee"], labels["user"]]).unique()
        self.follows = self._matrix(*self.rows_of(follows))
        self.links = self.follows.maximum(self.follows.T).tocsr()
        self._labelled, self._labels = self._rows(labels["user"]), np.zeros((len(labels), 9), np.float32)
        self._labels[np.arange(len(labels)), (labels["gender"] == "male").to_numpy().astype(int)] = 1
        self._labels[np.arange(len(labels)), 2 + np.digitize(labels["age"], AGE_EDGES)] = 1

    def rows_of(self, follows):
        """Of users that it knows."""
        follows = follows.filter(pl.all_horizontal(pl.col("follower", "followee").is_in(self.ids.implode())))
        return self._rows(follows["follower"]), self._rows(follows["followee"])

    def link(self, followers, followees):
        self.links = self.links.maximum(self._matrix(np.r_[followers, followees], np.r_[followees, followers]))

    def propagate(self, alpha=0.2, steps=3):
        """Gender and age at once, which is right where a user has both labels or neither."""
        scores = np.zeros((len(self.ids), 9), np.float32)
        scores[self._labelled] = self._labels
        for _ in range(steps):
            sums = self.links @ scores
            reached, was_reached = sums[:, 0] + sums[:, 1], scores[:, 0] + scores[:, 1] > 0
            own = np.where(reached > 0, np.float32(alpha) * was_reached, 1)
            scores *= own[:, None]
            scores += sums * ((1 - own) / np.maximum(reached, 0.5))[:, None]
            scores[self._labelled] = self._labels
        return scores

    def _rows(self, ids):
        return ids.cast(pl.Enum(self.ids)).to_physical().to_numpy().astype(np.int32)

    def _matrix(self, rows, columns):
        ends = rows[rows != columns], columns[rows != columns]
        matrix = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(len(self.ids),) * 2)
        matrix.data[:] = 1
        return matrix


def backfill_seconds(folder, redis, history):
    """One view of four features."""
    started, path, now = time.monotonic(), folder / "scores.parquet", datetime.now(UTC)
    graph = Graph(history)
    scores = graph.propagate()
    pl.select(
        user_id=graph.ids,
        followers=pl.Series(graph.follows.sum(axis=0), dtype=pl.Int64),
        followees=pl.Series(graph.follows.sum(axis=1), dtype=pl.Int64),
        female=pl.Series(scores[:, 0], dtype=pl.Float64),
        age=pl.Series(scores[:, SHARES[1]]).arr.to_list(),
        ts=now,
    ).write_parquet(path)
    features = {"followers": Int64, "followees": Int64, "female": Float64, "age": Array(Float32)}
    store = store_with_view(folder, redis, features, path)
    store.materialize(now - timedelta(days=1), now + timedelta(days=1))
    assert store.get_online_features(["peer:followers"], {"user_id": [graph.ids[0]]}).to_dict()["followers"] != [None]
    return time.monotonic() - started
