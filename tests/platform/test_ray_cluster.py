"""Commands as jobs on a real cluster of three nodes. The tests share it, and the last takes a node away."""

import json
import random
import signal
import time
from contextlib import suppress

import pytest

from support.histories import random_history
from support.homes import ScratchHome, write_events
from support.journals import simulated
from support.naive import assert_serves
from support.ray_cluster import LOOPBACK, RayCluster
from support.servers import RedisServer, wait_until

pytestmark = pytest.mark.slow

PASSWORD = "only-the-cluster-knows"
UNSCHEDULED = {f"KINFLOW_TRAINING__{job}EVERY_HOURS": "0" for job in ("", "PARADOX_", "TEXT_")}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"), PASSWORD)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def cluster(store):
    cluster = RayCluster(environment={"KINFLOW_REDIS": store.url, "KINFLOW_HTTP__PORT": "0", **UNSCHEDULED})
    yield cluster
    cluster.close()


@pytest.fixture
def home(tmp_path, store, monkeypatch):
    store.client.flushall()
    monkeypatch.setenv("KINFLOW_REDIS_PASSWORD", PASSWORD)
    return ScratchHome(tmp_path / "a user's $home")


def submitted(cluster, home, *args):
    return "kinflow", *args, "--home", home.folder.name, "--address", cluster.address


def assert_left_clean(cluster):
    def left():
        time.sleep(0.5)
        return [title for node in (cluster.head, *cluster.workers) for title in cluster.actors_on(node)]

    with suppress(AssertionError):
        wait_until(lambda: not left(), 60)
    assert left() == []


def test_a_wrong_token_is_explained(cluster, home):
    done = cluster.call(*submitted(cluster, home, "train"), RAY_AUTH_TOKEN="wrong")
    assert (done.returncode, done.stderr.splitlines()[-1].endswith("Put it in RAY_AUTH_TOKEN.")) == (1, True)


def test_a_failure_is_passed_on(cluster, home):
    done = cluster.call(*submitted(cluster, home, "train"), RAY_ADDRESS="not-this-one")
    assert (done.returncode, f"{home.folder} holds no events yet" in done.stdout) == (1, True), done


def test_ingest_and_train_on_a_home_that_nobody_holds(cluster, home, store):
    events = simulated(users=300, follows=3000, events=2000, labelled=0.5, tags=100)
    file = write_events("it's; a file.jsonl", events)
    done = cluster.call(*submitted(cluster, home, "ingest", file, "--json"), KINFLOW_REDIS=store.url)
    assert (done.returncode, json.loads(done.stdout or "{}").get("events")) == (0, len(events)), done
    assert "It takes KINFLOW_REDIS from the cluster" in done.stderr

    submit = "ray", "job", "submit", "--address", cluster.address, "--"
    done = cluster.call(*submit, "kinflow", "train", "hashtags", "--home", _link_to(home), "--dimensions", 8)
    assert (done.returncode, "Promoted hashtags" in done.stdout) == (0, True), done
    assert len(home.get("hashtag_embedding:vector", "travel")[0]) == 8
    assert_left_clean(cluster)
    listed = json.dumps(cluster.jobs())
    assert "a file.jsonl" in listed and PASSWORD not in listed and cluster.token not in listed


def test_run_and_a_training_beside_it_outlive_a_node_and_ctrl_c_stops_the_job(cluster, home, kafka):
    topic, events = kafka.topic(), random_history(random.Random(3), 900, users=100)
    settings = {"KINFLOW_SHARDS": "2"} | (
        {"KINFLOW_KAFKA__API_VERSION": kafka.api_version} if kafka.api_version else {}
    )

    def comes_to_serve(count):
        def serves():
            assert process.poll() is None, "".join(process.communicate())
            try:
                assert home.json("status")["events"] == count
                assert_serves(home.served(events[:count]), events[:count])
            except (AssertionError, FileNotFoundError):
                return time.sleep(1)
            return True

        wait_until(serves, 300)

    kafka.send(topic, events[:300])
    with cluster.client(
        *submitted(cluster, home, "run", "--kafka", kafka.servers, "--topic", topic), **settings
    ) as process:
        comes_to_serve(300)
        # Two shards, a reader and two writers.
        assert sorted(len(cluster.actors_on(node, "_Host")) for node in cluster.workers) == [2, 3]
        assert not cluster.actors_on(cluster.head, "_Host")
        assert cluster.addresses() <= LOOPBACK and "127.0.0.1" in cluster.addresses()

        train = submitted(cluster, home, "train", "hashtags", "--recipe", "bag", "--force", "--json")
        with cluster.client(*train) as training:
            busy = wait_until(
                lambda: time.sleep(0.2) or [n for n in cluster.workers if cluster.actors_on(n, "_run")], 200
            )
            cluster.lose(busy[0])
            kafka.send(topic, events[300:600])
            result, log = training.communicate(timeout=600)
        assert training.returncode == 0, log
        assert home.json("status")["models"] == {"hashtags": json.loads(result)["hashtags"]["version"]}
        comes_to_serve(600)
        assert len(cluster.actors_on(cluster.workers[0], "_Host")) == 5

        done = cluster.call(*submitted(cluster, home, "ingest", write_events("more.jsonl", events[600:])))
        assert done.returncode == 0, done
        assert_serves(home.served(events), events)

        process.send_signal(signal.SIGINT)
        log, _ = process.communicate(timeout=200)
    assert process.returncode == 130
    assert log.count("Running. Features are served") == 1 and "Reloading from the journal" in log
    assert f"{'events':16}900" in log  # it had the time to finish
    assert [job["status"] for job in cluster.jobs() if "kinflow run" in job["entrypoint"]] == ["STOPPED"]
    assert not home.json("status")["running"]
    assert_left_clean(cluster)


def _link_to(home):
    (link := home.folder.with_name("link")).symlink_to(home.folder)
    return link
