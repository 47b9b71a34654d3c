"""Real servers on loopback: Redis, and a cluster that speaks Kafka's protocol."""

import ctypes
import json
import os
import socket
import subprocess
import time
import uuid
from contextlib import suppress

import psutil
import pytest
import redis

from support.programs import program


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """`lines` are those of a configuration file. With `tls`, a `Certificates`, it wants a client's certificate too."""

    def __init__(self, folder, password=None, *lines, tls=None, is_sentinel=False):
        server = program("redis-server", "valkey-server")
        self.port, query = free_port(), f"?{tls.redis_query()}" if tls else ""
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"redis{'s' * bool(tls)}://{f':{password}@' if password else ''}{self.address}{query}"
        self.client = redis.Redis.from_url(self.url)
        (folder := folder / f"redis-{self.port}").mkdir()
        lines = ["bind 127.0.0.1", f'dir "{folder}"', *lines, *['save ""'] * (not is_sentinel)]
        lines += ["port 0", f"tls-port {self.port}", *tls.redis_lines()] if tls else [f"port {self.port}"]
        lines += [f"requirepass {password}"] if password else []
        (folder / "redis.conf").write_text("\n".join(lines) + "\n")
        self._command = [server, folder / "redis.conf", *["--sentinel"] * is_sentinel]
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._answers)
        assert {link.laddr.ip for link in psutil.Process(self._process.pid).net_connections()} == {"127.0.0.1"}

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
    """The broker that KINFLOW_TEST_KAFKA names, or else librdkafka's test cluster, in which faults can be staged."""

    BROKERS = (1, 2, 3)

    def __init__(self):
        real = os.environ.get("KINFLOW_TEST_KAFKA")
        self._mock = None if real else self._start_mock()
        self.servers, self.api_version = real or self._call("cluster_bootstraps").decode(), None if real else "2.3"

    def stop(self, *brokers):
        """All, if none is named. Their records stay."""
        for broker in brokers or self.BROKERS:
            assert self._call("broker_set_down", broker) == 0

    def start(self, *brokers):
        for broker in brokers or self.BROKERS:
            assert self._call("broker_set_up", broker) == 0

    def create_topic(self, topic, partitions=1):
        assert self._call("topic_create", topic.encode(), partitions, len(self.BROKERS)) == 0
        return topic

    def delete_topic(self, topic):
        assert self._call("topic_delete", topic.encode()) == 0

    def fail_topic(self, topic, error_code):
        self._call("topic_set_error", topic.encode(), error_code)

    def move_leader(self, topic, partition, broker):
        assert self._call("partition_set_leader", topic.encode(), partition, broker) == 0

    def delete_records(self, topic, partition, before):
        assert self._call("partition_delete_records", topic.encode(), partition, ctypes.c_int64(before)) == 0

    def _start_mock(self):
        from confluent_kafka import cimpl

        library = self._library = ctypes.CDLL(cimpl.__file__)
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        config = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(config, b"log_level", b"0", None, ctypes.c_size_t(0))
        host = ctypes.c_void_p(library.rd_kafka_new(0, config, None, ctypes.c_size_t(0)))
        return ctypes.c_void_p(library.rd_kafka_mock_cluster_new(host, len(self.BROKERS)))

    def _call(self, name, *args):
        if not self._mock:
            pytest.skip("only the test cluster can stage this")
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._mock, *args)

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
