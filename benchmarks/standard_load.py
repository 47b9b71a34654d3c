"""Backfill, restart, Kafka catch-up, freshness and memory on a simulated network, through the `kinflow` command."""

import argparse
import json
import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from confluent_kafka import Producer
from feast import FeatureStore

import push_peer
from harness import KINFLOW, memory_of, redis_server, report, run_measured, wait_until
from kinflow_streams.events import compact_json
from kinflow_streams.journal.journal import Journal
from kinflow_streams.simulator.outputs import write_file
from kinflow_streams.simulator.simulation import Scenario, Simulation

TOPICS = [f"events-{n}" for n in range(6)]  # the test cluster keeps only about 5 MB in each of a topic's 4 partitions
NO_JOBS = json.dumps(dict.fromkeys(["every_hours", "text_every_hours", "paradox_every_hours"], 0))


class Bench:
    def __init__(self, folder, scenario):
        self.home, self.scenario = folder / "home", scenario
        os.environ.update(KINFLOW_HOME=str(self.home), KINFLOW_KAFKA__API_VERSION="2.3", KINFLOW_TRAINING=NO_JOBS)
        simulation = Simulation.of_last_week(scenario)
        self.history = folder / "history.parquet"
        write_file(simulation.history(), self.history)
        self.traffic = pl.concat(simulation.traffic())
        self.messages = compact_json(self.traffic).to_list()
        self.producer = Producer(
            {
                "test.mock.num.brokers": 1,
                "compression.type": "lz4",
                "log_level": 0,
                "linger.ms": 2,
                "queue.buffering.max.messages": 0,
            }
        )
        broker = next(iter(self.producer.list_topics(timeout=10).brokers.values()))
        self.servers = f"{broker.host}:{broker.port}"
        for topic in TOPICS:
            self.producer.list_topics(topic, timeout=10)

    def backfill(self):
        seconds, peak = run_measured(KINFLOW, "ingest", self.history)
        report("Backfill from Parquet until readable", seconds, "s")
        report("  peak memory of all its processes", peak, "MB")
        self.feast = FeatureStore(repo_path=str(self.home / "feast"))

    def train(self):
        seconds, peak = run_measured(KINFLOW, "train", "demographics")
        report("Train, promote and publish the demographic model", seconds, "s")
        report("  peak memory of all its processes", peak, "MB")

    def stream(self):
        started = time.monotonic()
        self.probe("restart")
        process = psutil.Popen(
            [KINFLOW, "run", "--kafka", self.servers, *(f"--topic={t}" for t in TOPICS)], stdout=subprocess.DEVNULL
        )
        try:
            wait_until(lambda: self.followers("restart"))
            report("Restart to first publish", time.monotonic() - started, "s")
            rate = self.catch_up(process)
            self.check()
            own, total = memory_of(process)
            report("Memory of shards, reader and coordinator", own, "MB")
            report("  with all of Ray", total, "MB")
            self.freshness()
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()
        return rate

    def catch_up(self, process):
        """The pipeline is paused while the backlog is produced."""
        paused, journal = (
            [process, *(p for p in process.children(recursive=True) if "_Host" in " ".join(p.cmdline()))],
            Journal(self.home / "journal"),
        )
        goal = journal.progress.events + len(self.messages)
        for each in paused:
            each.suspend()
        for start in range(0, len(self.messages), 5000):
            for message in self.messages[start : start + 5000]:
                self.producer.produce(TOPICS[start // 20_000 % len(TOPICS)], message, partition=start // 5000 % 4)
            self.producer.flush()
        started = time.monotonic()
        for each in paused:
            each.resume()
        wait_until(lambda: journal.refresh() or journal.progress.events >= goal)
        report("Kafka backlog, until journaled", len(self.messages) / (time.monotonic() - started), "events/s")
        # An ingest returns once everything before it is settled and readable.
        (last := self.home.with_name("last.jsonl")).write_text('{"follower": "a", "followee": "b"}')
        subprocess.run([KINFLOW, "ingest", last], check=True, stdout=subprocess.DEVNULL)
        rate = len(self.messages) / (time.monotonic() - started)
        report("Kafka backlog, until settled and readable", rate, "events/s")
        return rate

    def freshness(self, rate=1000, seconds=15):
        """Sends more traffic at a steady rate, and times a probe in every tenth of a second."""
        again = compact_json(
            pl.concat(Simulation.of_last_week(replace(self.scenario, events=rate * seconds)).traffic()).drop("ts")
        ).to_list()
        waiting, delays, started = {}, [], time.monotonic()
        sent = 0
        while sent < len(again) or waiting:
            due = min(int((time.monotonic() - started) * rate), len(again))
            for n in range(sent, due):
                self.producer.produce(TOPICS[0], again[n])
                if n % (rate // 10) == 0:
                    waiting[f"probe{n}"] = time.monotonic()
                    self.probe(f"probe{n}")
            sent = due
            for id in [id for id in list(waiting)[:3] if self.followers(id)]:
                delays.append(time.monotonic() - waiting.pop(id))
            time.sleep(0.01)
        for percentile in (50, 99):
            report(
                f"From produce to readable at {rate:,} events/s, p{percentile}",
                1000 * np.percentile(delays, percentile),
                "ms",
            )

    def check(self):
        events = pl.concat([pl.read_parquet(self.history), self.traffic]).filter(
            pl.col("follower") != pl.col("followee")
        )
        users = [f"sim{n}" for n in range(0, self.scenario.users, self.scenario.users // 500)]
        last = (
            events.filter(pl.col("followee").is_in(users))
            .sort("ts", maintain_order=True)
            .unique(["follower", "followee"], keep="last")
        )
        expected = dict(last.filter(type="follow")["followee"].value_counts().rows())
        assert [self.followers(user) or 0 for user in users] == [expected.get(user, 0) for user in users]

    def probe(self, id):
        self.producer.produce(TOPICS[0], json.dumps({"type": "follow", "follower": f"fan of {id}", "followee": id}))

    def followers(self, id):
        return self.feast.get_online_features(["user_graph:followers"], {"user_id": [id]}).to_dict()["followers"][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 1M users, 10M follows and 1M more events")
    parser.add_argument("--store", choices=["redis", "sqlite"], default="redis")
    parser.add_argument("--model", action="store_true", help="promote a demographic model first")
    args = parser.parse_args()
    users = int(1_000_000 * args.scale)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        peer_store = {"type": "sqlite", "path": str(folder / "peer-online.db")}
        if args.store == "redis":
            port = stack.enter_context(redis_server(folder))
            os.environ["KINFLOW_REDIS"] = f"redis://127.0.0.1:{port}"
            peer_store = {"type": "redis", "connection_string": f"127.0.0.1:{port},db=1"}
        bench = Bench(folder, Scenario(users, 10 * users, min(users, 1_000_000), tags=270_000))
        bench.backfill()
        if args.model:
            bench.train()
        rate = bench.stream()
        peer = push_peer.events_per_second(folder, peer_store, bench.servers, TOPICS, len(bench.messages) // 5)
        report("Peer: follower counts only, through FeatureStore.push", peer, "events/s")
        report("  kinflow's rate over the peer's", rate / peer, "x")


if __name__ == "__main__":
    main()
