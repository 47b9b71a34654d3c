"""What goes to a Ray cluster with a job, and what is refused. `test_ray_cluster` has the real cluster."""

import json
import os
import shlex
from pathlib import Path
from unittest import mock

import pytest
import ray
from ray._private.utils import update_envs

from kinflow.cli import remote
from kinflow.home import Home
from kinflow.pipeline.plan import Plan
from kinflow.ray_jobs.fitness import check_cluster
from kinflow.ray_jobs.handover import entrypoint, environment
from kinflow.settings import load_settings
from kinflow_streams.errors import KinflowError
from support.homes import ScratchHome
from support.servers import free_port


def test_the_job_gets_the_same_command_line(monkeypatch, tmp_path):
    sent, home = [], ScratchHome(Path("home"))
    monkeypatch.setattr(remote, "_submit", lambda address, arguments, *_: sent.append(arguments) or 7)
    home.run("ingest", "a b.csv", "$(c).csv", "--columns=-x", "--again", "--address", "there", exit_code=7)
    home.run("run", "--topic", "a", "--address=there", "--topic", "b", "--from", "2026-01-01", exit_code=7)
    home.run("train", "hashtags", "--dimensions", 8, "--json", "--address", "there", exit_code=7)
    assert [shlex.split(entrypoint(arguments))[2:] for arguments in sent] == [
        ["ingest", f"{tmp_path}/a b.csv", f"{tmp_path}/$(c).csv", "--columns=-x", "--again", f"--home={tmp_path}/home"],
        ["run", "--topic=a", "--topic=b", "--from=2026-01-01", f"--home={tmp_path}/home"],
        ["train", "hashtags", "--recipe=default", "--dimensions=8", f"--home={tmp_path}/home", "--json"],
    ]
    assert not list(tmp_path.iterdir())
    for login in ("--kafka=sasl://me:s3cret@broker", "--jetstream=me:s3cret@host", "--jetstream=host/?token=s3cret"):
        with pytest.raises(KinflowError, match="cannot hold a password"):
            entrypoint(["run", login])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KINFLOW_REDIS", "store:6379,password=s3cret"),  # as Feast spells it
        ("KINFLOW_KAFKA__SERVERS", "me:s3cret@broker"),
        ("KINFLOW_SOURCES", '[{"format": "jetstream", "url": "me:s3cret@host"}]'),
    ],
)
def test_a_login_with_no_scheme_stays_behind(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    sent, withheld = environment(load_settings(Path()))
    assert ("s3cret" in json.dumps(sent), withheld) == (False, [name])


def test_own_features_reach_the_job_whatever_text_they_look_for():
    Path("kinflow.toml").write_text(
        '[own]\nfields = ["url"]\n[own.counters.links]\nevent = "post"\n'
        'where = {url = ["https://example.com/@Ann", "${TICKER}", "$PATH"]}\n'
    )
    given = load_settings(Path())
    sent, withheld = environment(given)
    Path("kinflow.toml").unlink()
    with mock.patch.dict(os.environ):
        update_envs(sent)  # as Ray does for a job
        assert (load_settings(Path()).own, withheld) == (given.own, [])


def test_only_the_job_needs_the_password_of_the_schema_registry(monkeypatch):
    Path("kinflow.toml").write_text('[schema_registry]\nurl = "https://registry.example.com"\nusername = "me"\n')
    sent, _ = environment(given := load_settings(Path()))
    with pytest.raises(KinflowError, match="needs both"):
        given.schema_registry.client()
    Path("kinflow.toml").unlink()
    for name, value in (sent | {"KINFLOW_SCHEMA_REGISTRY__PASSWORD": "s3cret"}).items():
        monkeypatch.setenv(name, value)
    assert load_settings(Path()).schema_registry.client().login == "me:s3cret"


def test_settings_go_with_the_job_and_secrets_do_not(monkeypatch):
    Path("kinflow.toml").write_text(
        'shards = 3\ngender_codes = {1 = "f"}\n[[sources]]\ntopic = "t"\ntype = "follow"\n'
        '[kafka]\ntopics = ["a"]\ntls = true\napi_version = "2.3"\nusername = "me"\npassword = "s3cret"\n'
        '[http]\nread_token = "s3cret-s3cret-s3cret"\n'
        'view_tokens = [{token = "s3cret-s3cret-other", views = ["user_graph"]}]\n'
    )
    monkeypatch.setenv("KINFLOW_REDIS", "redis://:s3cret@store")
    given = load_settings(Path())
    sent, withheld = environment(given)
    assert "s3cret" not in json.dumps(sent)
    assert set(withheld) == {
        f"KINFLOW_{n}" for n in ("REDIS", "KAFKA__PASSWORD", "HTTP__READ_TOKEN", "HTTP__VIEW_TOKENS")
    }

    Path("kinflow.toml").unlink()
    for name, value in (sent | {"KINFLOW_REDIS": "redis://store", "KINFLOW_KAFKA__PASSWORD": "s3cret"}).items():
        monkeypatch.setenv(name, value)
    got = load_settings(Path())
    assert (got.shards, got.gender_codes, got.sources, got.kafka) == (3, {"1": "f"}, given.sources, given.kafka)
    assert environment(got)[0] == sent | {"KINFLOW_REDIS": "redis://store"}


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("127.0.0.1:{}", "takes the URL"),
        ("http://a:s3cret@127.0.0.1:{}", "no login"),
        ("http://127.0.0.1:{}", "takes no Ray job"),
    ],
)
def test_a_wrong_address_is_explained(address, cause):
    with pytest.raises(KinflowError, match=cause) as error:
        ScratchHome(Path("home")).run("train", "--address", address.format(free_port()))
    assert "s3cret" not in str(error.value)


def test_several_machines_need_a_server_and_a_shared_home(shared_ray, tmp_path, monkeypatch):
    """The one real node is listed twice, under two addresses."""
    (node,), home = ray.nodes(), Home(tmp_path)
    monkeypatch.setattr(ray, "nodes", lambda: [node, node | {"NodeManagerAddress": "another"}])
    with pytest.raises(KinflowError, match="SQLite is safe on only one"):
        check_cluster(Plan(home, load_settings(tmp_path)))
    monkeypatch.setenv("KINFLOW_REDIS", f"redis://127.0.0.1:{free_port()}")
    with pytest.raises(KinflowError, match="Mount the home"):
        check_cluster(Plan(home, load_settings(tmp_path)))
    home.writer_lock.touch()
    check_cluster(Plan(home, load_settings(tmp_path)))


@pytest.mark.parametrize("store", ["none", "redis://[::1]:6379/2", "rediss+sentinel://a-1.example:26379,b/master"])
def test_a_store_with_no_secret_goes_with_the_job(monkeypatch, store):
    monkeypatch.setenv("KINFLOW_REDIS", store)
    assert environment(load_settings(Path()))[0]["KINFLOW_REDIS"] == store
