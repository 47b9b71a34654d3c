"""Real servers on loopback: Redis, and a cluster that speaks Kafka's protocol."""

import json
import os
import shutil
import socket
import subprocess
import time
import uuid

import pytest
import redis


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, password=None):
        self._program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not self._program:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("neither redis-server nor valkey-server is on PATH")
        self._folder, self._password, self.port = folder, password, free_port()
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--dir", str(self._folder)]
        options += ["--requirepass", self._password] if self._password else []
        self._process = subprocess.Popen([self._program, *options], stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path)
    yield server
    server.stop()


class KafkaCluster:
    """The broker that KINFLOW_TEST_KAFKA names, or else librdkafka's test cluster."""

    def __init__(self):
        from confluent_kafka import Producer

        real = os.environ.get("KINFLOW_TEST_KAFKA")
        self._host = Producer({"bootstrap.servers": real} if real else {"test.mock.num.brokers": 3, "log_level": 0})
        broker = next(iter(self._host.list_topics(timeout=10).brokers.values()))
        self.servers, self.api_version = real or f"{broker.host}:{broker.port}", None if real else "2.3"

    def topic(self):
        return f"test-{uuid.uuid4().hex[:8]}"

    def producer(self, **config):
        from confluent_kafka import Producer

        return Producer({"bootstrap.servers": self.servers, "log_level": 0, **config})

    def send(self, topic, messages, partition=0, **config):
        producer = self.producer(**config)
        for message in messages:
            is_raw = message is None or isinstance(message, bytes)
            producer.produce(topic, message if is_raw else json.dumps(message), partition=partition)
        assert producer.flush(30) == 0


@pytest.fixture(scope="session")
def kafka():
    return KafkaCluster()
