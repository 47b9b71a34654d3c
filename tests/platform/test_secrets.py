"""`run` and `serve` as processes, with every secret set and in use."""

import json
import signal
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from support import kafka_front, redis_groups
from support.certificates import KEY_PASSWORD
from support.homes import ScratchHome
from support.http import call, look_up
from support.servers import wait_until
from support.stored_files import files_holding

READ, WRITE, VIEW = (f"{use}-secret-0123456789" for use in ("read", "write", "view"))
SECRETS = (READ, WRITE, VIEW, KEY_PASSWORD, kafka_front.PASSWORD, redis_groups.PASSWORD, redis_groups.SENTINEL_PASSWORD)


@pytest.mark.slow
def test_no_secret_is_stored_or_shown(kafka, certificates, tmp_path, monkeypatch):
    if not kafka.api_version:
        pytest.skip("the front is for the test cluster")
    home, topic, shown = ScratchHome(tmp_path / "home"), kafka.topic(), []
    kafka.send(topic, [{"follower": "kafka", "followee": "7"}, b"{"])
    with ExitStack() as stack, (tmp_path / "errors").open("w") as errors:
        stack.callback((redis := redis_groups.WatchedRedis(tmp_path)).stop)
        front = stack.enter_context(closing(kafka_front.KafkaFront(kafka, certificates)))
        login = {"username": kafka_front.USER, "password": kafka_front.PASSWORD, "sasl_mechanism": "SCRAM-SHA-512"}
        tokens = {"read_token": READ, "write_token": WRITE, "view_tokens": [{"token": VIEW, "views": ["user_graph"]}]}
        monkeypatch.setenv(
            "KINFLOW_KAFKA", json.dumps({**login, **certificates.kafka_settings(), "api_version": "2.3"})
        )
        monkeypatch.setenv("KINFLOW_HTTP", json.dumps({**tokens, "port": 0}))
        monkeypatch.setenv("KINFLOW_REDIS", redis.url)
        monkeypatch.setenv("KINFLOW_SHARDS", "2")  # so the writers are actors
        for job in ("", "PARADOX_"):
            monkeypatch.setenv(f"KINFLOW_TRAINING__{job}EVERY_HOURS", "0")
        run = stack.enter_context(home.spawned("run", "--kafka", front.servers, "--topic", topic, stderr=errors))
        serve = stack.enter_context(home.spawned("serve", "--json", stderr=errors))
        url = json.loads(serve.stdout.readline())["url"]

        def answered(answer):
            assert run.poll() is None, (tmp_path / "errors").read_text()
            shown.append(str(answer))
            return answer.status == 200 and answer.body

        def has_both_followers():
            body = answered(look_up(url, Authorization=f"Bearer {VIEW}"))
            return body and body["results"][1]["values"] == [2]

        follow, headers = {"follower": "http", "followee": "7"}, {"Idempotency_Key": "1"}
        wait_until(lambda: answered(call(url, "/events", follow, Authorization=f"Bearer {WRITE}", **headers)), 300)
        wait_until(has_both_followers, 300)
        assert answered(call(url, "/status", Authorization=f"Bearer {READ}"))["events"] == 2
        shown += [home.run(*command).output for command in (["status"], ["get", "user", "7"], ["dead-letters"])]

        redis.replica.stop()
        redis.master.client.config_set("requirepass", "changed")
        redis.master.client.client_kill_filter(_type="normal")
        wait_until(lambda: not has_both_followers() and "Redis failed" in (tmp_path / "errors").read_text())
        redis.master.client.config_set("requirepass", redis_groups.PASSWORD)
        wait_until(has_both_followers)

        for process in (serve, run, *run.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                shown += process.cmdline()
        rays_folder = next(Path(word.partition("=")[2]) for word in shown if word.startswith("--temp_dir="))
        assert list(rays_folder.rglob("*.out"))
        assert not files_holding(rays_folder, *SECRETS)
        for process in (run, serve):
            process.send_signal(signal.SIGINT)
            shown.append(process.communicate(timeout=120)[0])
        assert run.returncode == 0

        monkeypatch.setenv("KINFLOW_HTTP__PORT", READ)  # a secret in the wrong place
        with home.spawned("serve", stderr=subprocess.STDOUT) as mistaken:
            shown.append(mistaken.communicate()[0])
        assert "http.port" in shown[-1]
    everything = "".join(shown) + (tmp_path / "errors").read_text()
    assert not [secret for secret in SECRETS if secret in everything]
    assert not files_holding(home.folder, *SECRETS)
