"""What the shards hold, and a sample of the scores that they have published."""

import logging
import time
from concurrent.futures import Future
from contextlib import suppress
from itertools import chain

import numpy as np
import psutil
from ray.exceptions import RayError

from kinflow.home import Home
from kinflow.monitoring.drift import SAMPLED_USERS, sample_scores
from kinflow.monitoring.pulse import ScoreSample, ShardSize
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.shard import Shard
from kinflow_features.state.graph import FOLLOWEES
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError

log = logging.getLogger(__name__)

_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2.0, 60.0
_PAUSE_PER_WORK = 500


class Survey:
    def __init__(self, home: Home, drift_every_seconds: float, scores: dict[str, ScoreSample]) -> None:
        self._home, self._drift_every_seconds = home, drift_every_seconds
        self.shards: list[ShardSize] = []
        self.scores = scores
        self._measure_at = self._sample_at = 0.0
        self._sampling: Future[None] | None = None

    def keep_up(self, cluster: Cluster, is_current: bool) -> None:
        """Between epochs. Scores are sampled only from a store that `is_current`: half a backfill is no baseline."""
        began = time.monotonic()
        if began < self._measure_at:
            return
        with suppress(RayError):  # the pipeline finds a dead shard by itself
            self.shards = cluster.each(size_of)
            self._measure_at = began + np.clip(
                _PAUSE_PER_WORK * (time.monotonic() - began), _PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS
            )
            is_due = self._drift_every_seconds and began > self._sample_at
            if is_due and is_current and (not self._sampling or self._sampling.done()):
                users = list(chain(*cluster.each(some_users, -(-SAMPLED_USERS // cluster.size))))
                self._sample_at = began + self._drift_every_seconds
                self._sampling = in_background(lambda: self._sample(users))

    def _sample(self, users: list[str]) -> None:
        try:
            self.scores = sample_scores(self._home, users, self.scores)
        except KinflowError as error:
            log.warning("The served scores could not be sampled. %s", error)


def size_of(shard: Shard) -> ShardSize:
    network = shard.network
    return ShardSize(
        users=len(network.users),
        follows=int(network.graph.degrees[: len(network.users), FOLLOWEES].sum()),
        tags=len(network.hashtags.names),
        dirty_rows=shard.waiting().dirty_rows,
        bytes=psutil.Process().memory_info().rss,
    )


def some_users(shard: Shard, most: int) -> list[str]:
    names = shard.network.users.names
    rows = np.random.default_rng().choice(len(names), min(most, len(names)), replace=False)
    return list(names.texts.take(rows.astype(np.int32)).to_arrow().to_pylist())
