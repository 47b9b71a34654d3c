"""`kinflow run` as a process of its own, reading Kafka."""

import json
import random
import signal
import subprocess
import time
import urllib.request
from contextlib import suppress

import psutil
import pytest

from kinflow_streams.errors import KinflowError
from support.histories import random_history
from support.homes import KINFLOW
from support.naive import assert_serves
from support.servers import free_port, is_alive, wait_until


@pytest.fixture
def reading(kafka, monkeypatch):
    """A topic, and the arguments that read it."""
    if kafka.api_version:
        monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", kafka.api_version)
    for job in ("", "PARADOX_"):
        monkeypatch.setenv(f"KINFLOW_TRAINING__{job}EVERY_HOURS", "0")
    topic = kafka.topic()
    return topic, ("run", "--kafka", kafka.servers, "--topic", topic)


def comes_to_serve(home, events):
    def serves():
        with suppress(AssertionError):
            assert_serves(home.served(events), events)
            return True

    wait_until(lambda: home.json("status")["events"] == len(events))
    wait_until(serves)


def test_commands_work_beside_it_and_a_kill_leaves_nothing_behind(home, kafka, reading, monkeypatch):
    monkeypatch.setenv("KINFLOW_SHARDS", "2")
    (topic, run), events = reading, random_history(random.Random(2), 1500, users=150)
    kafka.send(topic, [b"{", *events[:500]])
    with home.spawned(*run) as process:
        comes_to_serve(home, events[:500])
        with pytest.raises(KinflowError, match="Another `kinflow run`"):
            home.run("run")
        home.ingest(events[500:1000])  # through the inbox
        assert_serves(home.served(events[:1000]), events[:1000])

        kafka.send(topic, events[1000:])
        children = process.children(recursive=True)
        process.kill()
        wait_until(lambda: not any(map(is_alive, children)), 30)
    assert home.json(*run, "--until-idle") | {"events": len(events), "rejected": 1} == home.json("status")
    assert_serves(home.served(events), events)


@pytest.mark.slow
def test_it_retrains_while_it_ingests_and_stays_on_loopback(home, kafka, reading, monkeypatch, tmp_path):
    topic, run = reading
    for job in ("", "PARADOX_"):
        monkeypatch.delenv(f"KINFLOW_TRAINING__{job}EVERY_HOURS")
    monkeypatch.setenv("KINFLOW_KAFKA__READERS", "2")
    monkeypatch.setenv("HOME", str(user_home := tmp_path / "user"))
    monkeypatch.setenv("TMPDIR", str(long := tmp_path / ("a long name " * 12)))
    user_home.mkdir()
    long.mkdir()
    home.folder = long / "home"
    home.run(
        "simulate", "--kafka", kafka.servers, "--topic", topic, "--users", 300, "--events", 2500, "--labelled", 0.5
    )
    addresses = set()

    def has_trained():
        time.sleep(1)  # looking at sockets is costly, and training yields to it
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                addresses.update(end.ip for link in each.net_connections() for end in (link.laddr, link.raddr) if end)
        assert process.poll() is None
        return home.json("status")["models"].keys() >= {"demographics", "hashtags", "paradox"}

    with home.spawned(*run) as process:
        wait_until(has_trained, 540)
        kafka.send(topic, [{"follower": "new", "followee": f"sim{n}"} for n in range(5)])
        wait_until(lambda: home.get("user_demographics:gender_source", "new") == ["inferred"])
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not list(user_home.glob("*ray*")) + list(user_home.glob(".ray"))
    assert len(home.get("hashtag_embedding:vector", "travel")[0]) == 64
    assert any(home.get("user_paradox:posts_mean_of_followees", *(f"sim{n}" for n in range(20))))


def test_feasts_own_commands_work_on_the_home(home):
    home.ingest([{"follower": "a", "followee": 7}, {"follower": "b", "followee": 7}])
    feast, port = [KINFLOW.with_name("feast"), "--chdir", home.folder / "feast"], free_port()
    subprocess.run([*feast, "apply"], check=True, capture_output=True)
    query = {"features": ["user_graph:followers"], "entities": {"user_id": ["7", "007"]}}
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/get-online-features", json.dumps(query).encode(), {"Content-Type": "application/json"}
    )

    def answer():
        with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    server = subprocess.Popen([*feast, "serve", "--host", "127.0.0.1", "--port", str(port)], stderr=subprocess.DEVNULL)
    try:
        assert wait_until(answer)["results"][1]["values"] == [2, None]
    finally:
        server.terminate()
        server.wait()
