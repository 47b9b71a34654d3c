"""`kinflow run` under load, with servers and a disk of its own for faults to hit."""

import json
import random
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import polars as pl
import psutil

from kinflow_streams.events import compact_json
from kinflow_streams.journal.journal import Journal
from kinflow_streams.simulator.simulation import Scenario, Simulation
from support.homes import KINFLOW, ScratchHome
from support.servers import KafkaCluster, RedisServer, is_alive, wait_until

TOPICS, PARTITIONS, USERS = ["a", "b", "c"], 4, 3000
_EVENTS_PER_SECOND = 300
_BAD_MESSAGES = [b"{", b"\xff", b'{"type": "follow", "follower": "sim1"}']


def messages(seed):
    """Simulated events with distinct times, among erasures and bad messages. Each says whether it is bad."""
    rng, scenario = random.Random(seed), Scenario(USERS, follows=2000, events=10**7, labelled=0.2, tags=500, seed=seed)
    for table in Simulation.of_last_week(scenario):
        # A post with no id and no time is known only by its offset.
        is_bare = (pl.col("type") == "post") & (pl.col("ts") % 20 == 0)
        for event in compact_json(table.with_columns(pl.when(~is_bare).then(pl.col("post", "ts")))):
            yield event, False
            if (draw := rng.random()) < 0.002:
                yield rng.choice(_BAD_MESSAGES), True
            elif draw < 0.0025:
                yield json.dumps({"type": "erase", "user": f"sim{rng.randrange(USERS)}"}), False


class Stage(ExitStack):
    def __init__(self, folder, seed, environment):
        super().__init__()
        self.rng, self.kafka, self.redis = random.Random(seed), KafkaCluster(), RedisServer(folder)
        self.callback(self.redis.stop)
        (disk := folder / "disk").mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", disk]
        self.can_fill_disk = subprocess.run(mount, capture_output=True).returncode == 0  # it takes root
        if self.can_fill_disk:
            self.callback(subprocess.run, ["umount", "--lazy", disk])
        self.home, self.log = ScratchHome(disk / "home"), self.enter_context((folder / "run.log").open("w"))
        self.reading = ["--kafka", self.kafka.servers, *(f"--topic={topic}" for topic in TOPICS)]
        self._environment = environment
        self.sent = {False: 0, True: 0}  # by whether they are bad
        # In large batches: the test cluster gives one for each fetch, and walks all earlier ones to find it.
        self._producer = self.kafka.producer(**{"enable.idempotence": True, "linger.ms": 600})
        self._is_over = threading.Event()
        self._load = threading.Thread(target=self._produce, args=[seed], daemon=True)
        for topic in TOPICS:
            self._producer.list_topics(topic, timeout=10)
        self._load.start()
        self.start()
        self.callback(self.kill)
        self.callback(self._is_over.set)

    def start(self):
        self._environment.setenv("KINFLOW_SHARDS", str(self.rng.choice([1, 1, 2, 3])))
        self._environment.setenv("KINFLOW_KAFKA__READERS", str(self.rng.choice([1, 1, 2])))
        self._environment.setenv("KINFLOW_REDIS", self.redis.url)
        self.process = self.spawn("run", *self.reading)

    def spawn(self, *args):
        command = [KINFLOW, *args, "--home", self.home.folder]
        return psutil.Popen(command, stdout=self.log, stderr=self.log, start_new_session=True)

    def kill(self):
        """With SIGKILL. No process of its may stay behind."""
        with suppress(psutil.NoSuchProcess):
            children = self.process.children(recursive=True)
            self.process.kill()
            self.process.wait()
            wait_until(lambda: not any(map(is_alive, children)), 30)

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(120) == 0

    def named(self, name, parent=None):
        """The processes below `run`, or another parent, with this in their title."""
        found = []
        for child in (parent or self.process).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * (name in " ".join(child.cmdline()[:1]))
        return found

    def journal(self):
        return Journal(self.home.folder / "journal")

    def await_progress(self):
        """Until it has taken in all that had been sent by now."""
        goal = sum(self.sent.values()) + 1

        def has_reached():
            assert self.process.poll() is None, "`run` has ended"
            progress = self.journal().progress
            return progress.events + progress.rejected >= goal or time.sleep(0.3)

        wait_until(has_reached, 180)

    def end_load(self):
        self._is_over.set()
        self._load.join()
        assert self._producer.flush(60) == 0

    def _produce(self, seed):
        for n, (message, is_bad) in enumerate(messages(seed)):
            if n % 15 == 0 and self._is_over.wait(15 / _EVENTS_PER_SECOND):
                return
            self._producer.produce(TOPICS[n % len(TOPICS)], message, partition=n % PARTITIONS)
            self._producer.poll(0)  # or delivery reports fill its queue
            self.sent[is_bad] += 1
