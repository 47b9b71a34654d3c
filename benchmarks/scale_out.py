"""Each shard's memory and traffic by shard count, and the coordinator's work by epoch size, on a local Ray cluster.

It starts the cluster, and then runs itself there as a job.
"""

import argparse
import pickle
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from harness import redis_server, report, scratch_folder
from kinflow.embedded_ray import embedded_ray
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest
from kinflow.pipeline.pipeline import Pipeline
from kinflow.pipeline.plan import Plan
from kinflow.settings import Settings
from kinflow_features.sharding import cluster
from kinflow_features.sharding.shard import Shard
from kinflow_streams.background import in_background
from kinflow_streams.memory import release_memory
from kinflow_streams.sources.file_request import FileRequest
from loads import Load
from support.ray_cluster import RayCluster

NODES, SHARDS, EPOCH_SIZES = 4, (1, 2, 4, 8), (1000, 10_000, 90_000)


class MeteredShard(Shard):
    """Counts the bytes of the messages that it receives."""

    received = 0

    def note(self, messages):
        self.received += len(pickle.dumps(messages, 5))

    def apply(self, first_arrivals, *batches):
        return self.note(batches) or super().apply(first_arrivals, *batches)

    def absorb(self, *messages):
        return self.note(messages) or super().absorb(*messages)

    def relay(self, step, *messages):
        return self.note(messages) or super().relay(step, *messages)

    def end_pass(self, step, *messages):
        return self.note(messages) or super().end_pass(step, *messages)


def own_megabytes(_):
    release_memory()
    return psutil.Process().memory_full_info().uss / 1e6


def ingest(pipeline, home, path):
    answer = in_background(lambda: Inbox(home.inbox).ask(Ingest(FileRequest([str(path)]))))
    while not answer.done():
        pipeline.step()
    answer.result()


def epoch(pipeline, path):
    """One file of one read, and a pass as in live traffic. Returns this thread's CPU seconds."""
    started = time.thread_time()
    pipeline.intake.start_files(FileRequest([str(path)]))
    pipeline.intake.epoch(lambda _: None)
    pipeline.cluster.spread(exact=False)
    return time.thread_time() - started


def measure(folder, load, redis_url, shards):
    (home := Home(folder / f"home-{shards}")).create()
    settings = Settings(shards=shards, redis=redis_url, project=f"p{shards}", history={"every_minutes": 0})
    with mock.patch.object(cluster, "Shard", MeteredShard):
        pipeline = Pipeline(Plan(home, settings), {})
    shards_of, path = pipeline.cluster.each, folder / "epoch.parquet"
    load.traffic(0, 1000).write_parquet(path)
    ingest(pipeline, home, path)  # loads the kernels
    empty = shards_of(own_megabytes)
    ingest(pipeline, home, load.history)
    report(f"{shards} shards: the largest one's state", np.subtract(shards_of(own_megabytes), empty).max(), "MB")
    start = 1000
    for size in EPOCH_SIZES:
        before, seconds, publishing = shards_of(getattr, "received"), [], []
        for _ in range(3):
            load.traffic(start, size).write_parquet(path)
            start += size
            seconds.append(epoch(pipeline, path))
            started = time.process_time()
            pipeline.publisher.barrier().wait()
            publishing.append(time.process_time() - started)
        received = np.subtract(shards_of(getattr, "received"), before).max()
        report(f"  epochs of {size:,}: it receives", received / (3 * size), "bytes an event")
        report("    the coordinator's CPU time for the epoch", 1000 * np.median(seconds), "ms")
        report("    and for publishing its rows", 1000 * np.median(publishing), "ms")
    pipeline.abandon()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.3)
    parser.add_argument("--as-job", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_job:
        with scratch_folder() as folder, redis_server(folder) as redis, embedded_ray():
            for shards in SHARDS:
                measure(folder, Load(folder, args.scale), redis.url, shards)
                redis.client.flushall()
        return
    here = Path(__file__).resolve()
    nodes = RayCluster(NODES, environment={"PYTHONPATH": f"{here.parent}:{here.parents[1] / 'tests'}"})
    try:
        job = [sys.executable, here, "--as-job", "--scale", args.scale]
        done = nodes.call("ray", "job", "submit", "--address", nodes.address, "--", *job)
        print(done.stdout, done.stderr)
        sys.exit(done.returncode)
    finally:
        nodes.close()


if __name__ == "__main__":
    main()
