"""`kinflow run` on a home that holds the load's history, fed through Kafka's test cluster."""

import gc
import json
import subprocess
import time
from collections import deque
from contextlib import contextmanager, suppress
from itertools import count

import numpy as np
import polars as pl
import psutil
from feast import FeatureStore

import kinflow
from harness import KINFLOW, family, megabytes, wait_until
from kinflow.home import Home
from kinflow.inbox import Hold, Inbox
from kinflow_streams.journal.journal import Journal
from support.servers import KafkaCluster

# The test cluster keeps only about 5 MB in a partition, so a backlog needs many.
_EVENTS_IN_A_PARTITION, _LIVE_PARTITIONS = 60_000, 12
_PROBES_PER_SECOND = 40
_PROBED = ["user_graph:followers", "user_propagation:female"]


class Streaming:
    def __init__(self, home, load):
        self.home, self.kafka, self._load = Home(home), KafkaCluster(), load
        self._partitions = -(-load.backlog // _EVENTS_IN_A_PARTITION)
        self.kafka.create_topic("backlog", self._partitions)
        self.kafka.create_topic("live", _LIVE_PARTITIONS)
        self._live = self._producer(linger_ms=25)
        self._client, self._probes, self._sent = kinflow.Client(home), count(), 0
        self._journal, self._read_earlier, self._trim_at = Journal(self.home.journal), {}, 0

    @contextmanager
    def running(self):
        """Gives the seconds from its start to its first publish."""
        started, probe = time.monotonic(), self._send_probe()
        command = [KINFLOW, "run", "--kafka", self.kafka.servers, "--topic=backlog", "--topic=live"]
        self.process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        try:
            wait_until(lambda: self._is_readable(probe))
            yield time.monotonic() - started
        finally:
            with suppress(psutil.NoSuchProcess):
                self.process.terminate()
            self.process.wait()

    def held(self):
        """Begins once all that was journaled is settled and readable. Within it, nothing is ingested."""
        return Inbox(self.home.inbox).open(Hold())

    def fill_topic(self, topic, events):
        """For the peers, partitioned by key."""
        self.kafka.create_topic(topic, 24)
        self._produce((topic, value, key) for key, value in self._load.messages(0, events))

    def catch_up(self):
        """The seconds until the backlog is journaled, and until it is settled and readable."""
        journal, messages = self._journal, enumerate(self._load.messages(0, self._load.backlog))
        with self.held():
            journal.refresh()
            goal, self._sent = journal.progress.events + self._load.backlog, self._load.backlog
            self._produce(("backlog", value, key, n // 5000 % self._partitions) for n, (key, value) in messages)
            started = time.monotonic()
        wait_until(lambda: journal.refresh() or journal.progress.events >= goal)
        journaled = time.monotonic() - started
        with self.held():
            return journaled, time.monotonic() - started

    def prepare_live_events(self, count):
        """Beforehand, so that one rate follows another with no pause."""
        self._coming = list(self._load.messages(self._load.backlog, count))
        gc.freeze()

    def delays(self, rate, seconds, goes_on=lambda: True):
        """Of probes among new events sent at this rate: the seconds from produce until counts and scores are read."""
        messages, waiting, delays = self._coming[self._sent - self._load.backlog :][: int(rate * seconds)], deque(), []
        started, sent, probes = time.monotonic(), 0, 0
        while (is_sending := sent < len(messages) and goes_on()) or waiting:
            elapsed = time.monotonic() - started
            for key, value in messages[sent : int(elapsed * rate) * is_sending]:
                self._live.produce("live", value, key)
                sent += 1
            while is_sending and probes < elapsed * _PROBES_PER_SECOND:
                # From when it was due, so that a stall of this loop is not hidden.
                waiting.append((self._send_probe(), started + probes / _PROBES_PER_SECOND))
                probes += 1
            self._live.poll(0)
            self._trim_live_topic()
            while waiting and self._is_readable(waiting[0][0]):
                delays.append(time.monotonic() - waiting.popleft()[1])
            time.sleep(0.008)
        self._sent += sent
        return np.array(delays)

    def memory(self):
        """In MB: of the coordinator and the actors but the reader, and of everything."""
        everything = family(self.process)
        actors = sorted((megabytes(p) for p in everything if "_Host" in " ".join(p.cmdline()[:1])), reverse=True)
        return megabytes(self.process) + sum(actors[:-1]), sum(map(megabytes, everything))

    def check(self):
        """Follower counts of 1,000 users as stock Feast serves them, against Polars."""
        self._live.flush()
        probe = self._send_probe()
        wait_until(lambda: self._is_readable(probe))
        time.sleep(1)
        columns, history = ["type", "follower", "followee", "ts"], pl.scan_parquet(self._load.history)
        users = history.select("followee").drop_nulls().collect().to_series().sample(1000, seed=0).unique()
        events = pl.concat([history.select(columns), self._load.scan_traffic().head(self._sent).select(columns)])
        is_checked = pl.col("followee").is_in(users.implode()), pl.col("follower") != pl.col("followee")
        events = events.filter(*is_checked).collect(engine="streaming")
        last = events.sort("ts", maintain_order=True).unique(["follower", "followee"], keep="last")
        expected = dict(last.filter(type="follow")["followee"].value_counts().rows())
        with self.held():
            feast = FeatureStore(repo_path=str(self.home.feast))
            served = feast.get_online_features(_PROBED[:1], {"user_id": users.to_list()}).to_dict()["followers"]
        assert [each or 0 for each in served] == [expected.get(user, 0) for user in users]

    def _trim_live_topic(self):
        """The test cluster walks all of a partition's batches for each fetch, and would soon take a whole core."""
        if time.monotonic() > self._trim_at:
            self._trim_at = time.monotonic() + 5
            for place, offset in self._read_earlier.items():
                if place.startswith("kafka:live/") and offset:
                    self.kafka.delete_records("live", int(place.rpartition("/")[2]), offset)
            self._journal.refresh()
            self._read_earlier = dict(self._journal.progress.positions)

    def _producer(self, linger_ms):
        options = {"compression.type": "lz4", "linger.ms": linger_ms, "queue.buffering.max.messages": 0}
        return self.kafka.producer(**options)

    def _produce(self, messages):
        producer = self._producer(linger_ms=500)
        for n, message in enumerate(messages):
            producer.produce(*message)
            if n % 100_000 == 0:
                producer.poll(0)  # or delivered messages fill its queue
        assert producer.flush() == 0

    def _send_probe(self):
        id = f"probe{next(self._probes)}"
        for event in ({"user": f"fan of {id}", "gender": "f"}, {"follower": f"fan of {id}", "followee": id}):
            self._live.produce("live", json.dumps(event), id)
        return id

    def _is_readable(self, id):
        assert self.process.poll() is None, "`kinflow run` has ended"
        row = self._client.get_online_features(_PROBED, {"user_id": [id]}).to_dict()
        return row["followers"] == [1] and row["female"] == [1]
