"""Keeping propagation current in epochs of 1,000 follows, beside recomputing it with SciPy. Each has one core."""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

from harness import report, scratch_folder
from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.serving.views import USER_PROPAGATION
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.hosts import InProcess
from kinflow_features.sharding.routing import route
from kinflow_streams import clock
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileRequest
from loads import Load
from peers.batch import Graph

EPOCH, EPOCHS, PEER_EPOCHS = 1000, 300, 3


def decoded(path):
    return (part.events for part, _ in Backfill(FileRequest([str(path)]), {}, 0) if part)


def drained(cluster):
    """The scores that have moved enough to be published."""
    return [update.rows for update in cluster.each("drain", 10**9)[0] if update.view == USER_PROPAGATION.name]


def measure(folder, load):
    cluster, arrival = Cluster(InProcess(), 1, FeatureOptions(), clock.now()), 1
    for events in decoded(load.history):
        cluster.apply([route(events, 0, 1)], [arrival])
        arrival += len(events)
    cluster.use(Models())
    served, graph = drained(cluster), Graph(load.history)
    is_known = pl.all_horizontal(pl.col("follower", "followee").is_in(graph.ids.implode()))
    follows = load.traffic(0, 2 * EPOCH * EPOCHS).filter(is_known, type="follow").head(EPOCH * EPOCHS)
    follows.write_parquet(folder / "follows.parquet")
    # Both sides start from numbers: keys here, and row numbers for SciPy.
    batches = [route(events, 0, 1) for events in pl.concat(decoded(folder / "follows.parquet")).iter_slices(EPOCH)]
    rows = np.stack(graph.rows_of(follows))

    started = time.perf_counter()
    for n, batch in enumerate(batches):
        cluster.apply([batch], [arrival + n * EPOCH])
        cluster.spread(exact=False)
        served += drained(cluster)
    ours = len(follows) / (time.perf_counter() - started)

    graph.link(*rows[:, : -PEER_EPOCHS * EPOCH])
    started = time.perf_counter()
    for epoch in np.split(rows[:, -PEER_EPOCHS * EPOCH :], PEER_EPOCHS, axis=1):
        graph.link(*epoch)
        scores = graph.propagate()
    theirs = PEER_EPOCHS * EPOCH / (time.perf_counter() - started)

    last = pl.concat(map(pl.DataFrame, served)).unique("user_id", keep="last")
    both = last.join(pl.DataFrame({"user_id": graph.ids, "exact": scores[:, 0]}), "user_id")
    error = (both["female"] - both["exact"]).abs().max()
    assert error <= 0.02
    report("Propagation, in epochs of 1,000 follows", ours, "follows/s")
    report("  SciPy, recomputing", theirs, "follows/s")
    report("  kinflow is faster by", ours / theirs, "x")
    report("  its worst error, without settling", 100 * error, "%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--keep", type=Path, help="as for standard_load.py")
    args = parser.parse_args()
    with scratch_folder() as scratch:
        measure(scratch, Load(args.keep or scratch, args.scale))
