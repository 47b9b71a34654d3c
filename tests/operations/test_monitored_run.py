"""`kinflow run` under faults, as Prometheus and a liveness probe see it."""

import json
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from kinflow.home import Home
from kinflow.monitoring.pulse import read_pulse
from kinflow_training.registry import Registry
from support.homes import KINFLOW
from support.http import call
from support.programs import ROOT
from support.servers import KafkaCluster, RedisServer, free_port, wait_until

pytestmark = pytest.mark.slow

HANG_SECONDS = 4
USERS = 300
LABELS = [{"user": f"u{n}", "gender": "fm"[n % 2]} for n in range(USERS)]
FOLLOWS = [{"follower": f"u{n}", "followee": f"u{n + 1}"} for n in range(USERS - 1)]


class Watched:
    def __init__(self, folder, monkeypatch):
        self.home, self.kafka, self.log = Home(folder / "home"), KafkaCluster(), folder / "stderr"
        self.topic, port = self.kafka.create_topic("events", partitions=2), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.command = [KINFLOW, "run", "--kafka", self.kafka.servers, "--topic", self.topic]
        settings = {
            "HOME": self.home.folder,
            "SHARDS": 1,
            "HTTP__PORT": port,
            "KAFKA__API_VERSION": self.kafka.api_version,
            "KAFKA__TIMEOUT_SECONDS": 4,
            "TRAINING__EVERY_HOURS": 0,
            "TRAINING__PARADOX_EVERY_HOURS": 0,
            "MONITORING__HANG_SECONDS": HANG_SECONDS,
            "MONITORING__DRIFT_EVERY_MINUTES": 0.02,
            "MONITORING__LOG_FORMAT": "json",
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"KINFLOW_{name}", str(value))

    @contextmanager
    def running(self, *prefix):
        with self.log.open("a") as log:
            self.process = psutil.Popen([*prefix, *self.command], stdout=subprocess.DEVNULL, stderr=log)
        try:
            yield self.process
        finally:
            if self.process.poll() is None:
                self.process.kill()
            self.process.wait()

    def ask(self, path):
        time.sleep(0.3)
        assert self.process.poll() is None, self.log.read_text()
        with suppress(ConnectionError):
            return call(self.url, path)
        return None, b""

    def metrics(self):
        families = text_string_to_metric_families(self.ask("/metrics")[1].decode())
        return {
            (sample.name.removeprefix("kinflow_"), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    def until(self, *name, holds):
        def look():
            metrics = self.metrics()
            return name in metrics and holds(metrics[name]) and metrics

        return wait_until(look, 240)

    def until_live(self, status, saying):
        wait_until(lambda: tuple(self.ask("/live")) == (status, {"status": saying}), 240)

    def outlasts(self, outage, phase="running"):
        """It is live once the outage is longer than a stall may be."""
        patience = wait_until(lambda: read_pulse(self.home)).patience_seconds
        metrics = self.until("outage_seconds", outage, holds=lambda seconds: seconds > patience + 1)
        self.until_live(200, phase)
        return metrics


@pytest.fixture
def watched(tmp_path, monkeypatch):
    return Watched(tmp_path, monkeypatch)


@pytest.fixture
def redis(tmp_path, monkeypatch):
    server = RedisServer(tmp_path, password="hunter2-hunter2")
    monkeypatch.setenv("KINFLOW_REDIS", server.url)
    yield server
    server.stop()


def test_metrics_and_liveness_follow_traffic_hangs_and_outages(watched, redis, monkeypatch):
    kafka, topic = watched.kafka, watched.topic
    kafka.send(topic, [*LABELS, *FOLLOWS, b"{private", {"type": "private"}, {"type": "follow", "follower": "private"}])
    with watched.running() as process:
        _reports_traffic(watched)
        _serves_what_the_rules_and_the_dashboard_ask_for(watched)
        _fails_liveness_while_its_actors_are_frozen(watched)

        redis.stop()
        kafka.send(topic, [{"follower": "late", "followee": "u0"}], partition=1)
        watched.until("freshness_seconds", holds=lambda seconds: seconds > 2)
        kafka.stop()
        watched.outlasts("store")
        watched.outlasts("kafka")
        process.kill()

    with watched.running() as process:  # as a restarted pod, with both still away
        wait_until(lambda: "kinflow waits" in watched.log.read_text())
        watched.outlasts("store", phase="waiting")
        redis.start()
        watched.outlasts("kafka")
        kafka.start()
        kafka.send(topic, [{"follower": "later", "followee": "u0"}], partition=1)
        watched.until("events_total", holds=lambda events: events == len(2 * LABELS + FOLLOWS) + 2)
        for name in (("outage_seconds", "kafka"), ("outage_seconds", "store"), ("freshness_seconds",)):
            watched.until(*name, holds=lambda seconds: seconds == 0)
        process.send_signal(signal.SIGTERM)
        assert process.wait(90) == 0
    assert read_pulse(watched.home).phase == "stopped"

    monkeypatch.setenv("KINFLOW_REDIS", redis.url.replace("hunter2-", "changed-"))
    with watched.running() as process:
        assert process.wait(120) == 1
    watched.command[-1] = "no such topic"
    with watched.running() as process:
        assert process.wait(120) == 1
    lines = [json.loads(line) for line in watched.log.read_text().splitlines()]
    failures = [line["message"] for line in lines if line["level"] == "error" and line["logger"] == "kinflow"]
    assert ["Redis failed" in failures[0], "topic" in failures[1]] == [True, True]
    assert {"info", "warning"} < {line["level"] for line in lines}
    assert not any(b"hunter2" in path.read_bytes() for path in watched.home.folder.rglob("*") if path.is_file())


def _reports_traffic(watched):
    watched.until("score_drift", "user_demographics:p_female", holds=lambda drift: drift < 0.01)
    watched.until("shard_follows", "0", holds=lambda follows: follows == len(FOLLOWS))
    metrics = watched.until("freshness_seconds", holds=lambda seconds: seconds == 0)
    expected = {
        ("events_total",): len(LABELS + FOLLOWS),
        ("dead_letters",): 3,
        **{("rejected_total", cause): 1 for cause in ("malformed", "unknown_type", "missing_field")},
        ("rejected_total", "other"): 0,
        ("lag_records", "0", "events"): 0,
        ("lag_records", "1", "events"): 0,
        ("shard_users", "0"): USERS,
        ("score_share", "user_demographics:p_female", "0.9"): 0.5,
    }
    assert {name: metrics.get(name) for name in expected} == expected
    assert all(metrics["stage_seconds_total", stage] > 0 for stage in ("read", "commit", "apply", "score", "publish"))
    assert not re.search("private|u1", repr(metrics) + (watched.home.folder / "pulse.json").read_text())

    watched.kafka.send(watched.topic, [{"user": f"u{n}", "gender": "f"} for n in range(USERS)])
    watched.until("events_per_second", holds=lambda rate: rate > 0)
    watched.until("score_drift", "user_demographics:p_female", holds=lambda drift: drift > 0.25)


def _serves_what_the_rules_and_the_dashboard_ask_for(watched):
    registry, files = Registry(watched.home.models), watched.log.with_name("model")
    files.mkdir()
    registry.promote("demographics", registry.add("demographics", "default", 1, {"gender_auc": 0.75}, files).version)
    metrics, text = watched.metrics(), watched.ask("/metrics")[1].decode()
    shutil.rmtree(watched.home.models)
    assert metrics["model_quality", "gender_auc", "demographics"] == 0.75
    assert 0 <= metrics["model_age_seconds", "demographics"] < 3600

    served = {f"kinflow_{name}" for name, *_ in metrics}
    labels = set(re.findall(r'\w+="[^"]*"', text))
    dashboard = json.loads((ROOT / "k8s/monitoring/dashboard.json").read_text())
    queries = " ".join(target["expr"] for panel in dashboard["panels"] for target in panel["targets"])
    for asking in (queries, (ROOT / "k8s/monitoring/alerts.yaml").read_text()):
        assert set() < set(re.findall(r"kinflow_\w+", asking)) <= served
        assert set(re.findall(r'\w+="[^"$]*"', asking)) <= labels
    assert set(re.findall(r"`(kinflow_\w+)", (ROOT / "docs/operations.md").read_text())) == served


def _fails_liveness_while_its_actors_are_frozen(watched):
    actors = [child for child in watched.process.children(recursive=True) if "_Host" in " ".join(child.cmdline())]
    assert actors
    try:
        for actor in actors:
            actor.suspend()
        watched.until_live(503, "hung")
        watched.until("pipeline_hung", holds=bool)
    finally:
        for actor in actors:
            actor.resume()
    watched.until_live(200, "running")


def test_it_starts_with_64_mb_of_shared_memory_and_stays_live_on_a_full_disk(watched):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", "/dev/shm"], capture_output=True).returncode:
        pytest.skip("this machine allows no private mount namespace")
    watched.home.folder.mkdir()
    mounts = 'mount -t tmpfs -o size=64m none /dev/shm && mount -t tmpfs -o size=32m none "$KINFLOW_HOME" && exec "$@"'
    watched.kafka.send(watched.topic, FOLLOWS[:100])
    with watched.running(*unshare, "sh", "-c", mounts, "sh") as process:
        watched.until("shard_follows", "0", holds=lambda follows: follows == 100)
        inside = Path(f"/proc/{process.pid}/root")
        assert shutil.disk_usage(inside / "dev/shm").total == 64 * 2**20
        watched.home.folder = inside / watched.home.folder.relative_to("/")

        filler = watched.home.folder / "filler"
        with filler.open("wb", buffering=0) as file:

            def is_noticed():  # the pipeline may free a little meanwhile
                with suppress(OSError):
                    while file.write(bytes(2**16)):
                        pass
                watched.kafka.send(watched.topic, FOLLOWS[100:101])
                return watched.metrics().get(("outage_seconds", "disk"))

            wait_until(is_noticed)
        watched.outlasts("disk", phase="waiting")
        filler.unlink()
        metrics = watched.until("shard_follows", "0", holds=lambda follows: follows == 101)
        assert metrics["reloads_total",] >= 1
