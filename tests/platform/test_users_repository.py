"""The commands, with kinflow's views in a Feast repository that the user already has."""

import json
import struct
from contextlib import chdir
from datetime import UTC, datetime

import pandas as pd
import pytest

import kinflow
from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.settings.http import HttpSettings
from kinflow_streams.errors import KinflowError
from support.homes import ScratchHome
from support.hosts import UsersRepository
from support.http import call, in_thread
from support.postgres import postgres  # noqa: F401

ERASED = 123456789012
EVENTS = [
    *({"follower": follower, "followee": 7} for follower in (8, ERASED)),
    *({"follower": follower, "followee": "007"} for follower in (7, 8, "alice")),
    *({"user": user, "tags": ["travel", "beach"]} for user in (7, 8, "alice", ERASED)),
]


def settle(home, **settings):
    home.folder.mkdir(exist_ok=True)
    lines = [
        "[own.counters.followed]",
        "event = 'follow'",
        "[feast]",
        *(f"{name} = {json.dumps(str(value))}" for name, value in settings.items()),
    ]
    (home.folder / "kinflow.toml").write_text("\n".join(lines))


def past_followers(feast, view, key, ids):
    asked = pd.DataFrame({key: ids, "event_timestamp": datetime.now(UTC)})
    found = feast.get_historical_features(asked, [f"{view}:followers"]).to_arrow().to_pydict()
    return dict(zip(found[key], found["followers"], strict=True))


@pytest.mark.slow
def test_a_home_moves_into_a_repository_on_postgresql_and_back(home, postgres, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("KINFLOW_SHARDS", "1")
    theirs = UsersRepository(tmp_path / "theirs", postgres.for_feast("public"), join_key="user_id")
    theirs.apply()
    theirs.feast().write_to_online_store("user_graph", theirs.plans)
    home.ingest(EVENTS)

    settle(home, repository=theirs.folder, prefix="kf_", join_key_type="INT64")
    with pytest.raises(KinflowError, match=r"no view kf_user_graph yet.*feast apply"):
        home.run("run", "--until-idle")
    assert home.get("user_graph:followers", "7") == [2]
    home.run("feast", "definitions")
    assert "import kinflow" not in (text := (theirs.folder / "kf_views.py").read_text()) and "from kinflow" not in text
    theirs.apply()
    registry = theirs.registry()
    home.run("run", "--until-idle")
    assert theirs.get("kf_user_graph:followers", 7, 8, 99) == [2, 0, None]
    (counter,) = theirs.feast().get_feature_view("kf_user_followed").features
    assert theirs.get(f"kf_user_followed:{counter.name}", 7, 8) == [1, 2]
    assert past_followers(theirs.feast(), "kf_user_graph", "user_id", [7, 99]) == {7: 2, 99: None}
    assert past_followers(home.feast(), "user_graph", "user_id", ["7", "007"]) == {"7": 2, "007": 3}
    assert home.json("feast", "check") == {"project": "shop", "store": "postgres", "ids_not_int64": 2}
    assert not list(home.folder.rglob("online.db*"))

    settle(home)  # the home remembers
    assert [user["user_graph"]["followers"] for user in home.json("get", "user", "7", "007")] == [2, 3]
    assert [each["tag"] for each in home.json("tags", "recommend", "travel")] == ["beach"]
    home.run("export", "user_graph", "--where", "followers > 1", tmp_path / "out.csv", "--raw")
    assert sorted(pd.read_csv(tmp_path / "out.csv", dtype=str)["user_id"]) == ["007", "7"]
    with kinflow.Client(home.folder) as client:
        assert client.get_online_features(["user_graph"], {"user_id": [7, "007"]}).to_dict()["followers"] == [2, 3]
    with in_thread(create_app(Home(home.folder), HttpSettings())) as url:
        asked = {"feature_service": "user_engagement", "entities": {"user_id": [7, "007", "nobody"]}}
        followers = call(url, "/get-online-features", asked).body["results"][1]
    assert (followers["values"], followers["statuses"]) == ([2, 3, None], ["PRESENT", "PRESENT", "NOT_FOUND"])

    tables = ", ".join(name for (name,) in postgres.run("SELECT tablename FROM pg_tables WHERE tablename ~ 'shop_kf_'"))
    postgres.run(f"TRUNCATE {tables}")
    home.run("verify", exit_code=1)
    home.run("erase", ERASED, "--now")
    home.run("verify")
    assert theirs.get("kf_user_graph:followers", 7, ERASED) == [1, None]
    home.run("erase", "alice", "--now")
    for table in tables.split(", "):
        keys = b"".join(key for (key,) in postgres.run(f"SELECT entity_key FROM {table}"))
        assert struct.pack("<q", ERASED) not in keys and b"alice" not in keys
    history = pd.concat(map(pd.read_parquet, home.folder.glob("feast/data/history/user_graph/0*")))
    assert set(history["user_id_as_text"]) == {"7", "8", "007"} and set(history["user_id_as_int64"].dropna()) == {7, 8}
    assert (theirs.registry(), theirs.get("user_graph:plan", 7, 8, 99)) == (registry, [1, 2, 3])

    settle(home, repository=theirs.folder, prefix="kf_", join_key_type="string")
    with pytest.raises(KinflowError, match=r"new `feast\.prefix`"):
        home.run("feast", "definitions")
    settle(home, repository="none")
    home.run("run", "--until-idle")
    assert home.get("user_graph:followers", "7", "007") == [1, 2]
    assert past_followers(home.feast(), "user_graph", "user_id", ["007"]) == {"007": 2}


@pytest.mark.slow
def test_writers_in_actors_reach_their_redis_and_views_applied_anew_are_refilled(
    home, redis_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("KINFLOW_SHARDS", "2")
    theirs = UsersRepository(tmp_path / "theirs", {"type": "redis", "connection_string": redis_server.address})
    settle(home, **theirs.link._asdict())
    home.run("feast", "definitions")
    theirs.apply()
    theirs.feast().write_to_online_store("user_graph", theirs.plans)
    home.ingest(EVENTS)
    assert theirs.get("kf_user_graph:followers", 7) == [2]
    with chdir(theirs.folder):
        theirs.feast().materialize_incremental(datetime.now(UTC))
    assert [view.name for view in theirs.feast().list_feature_views() if view.most_recent_end_time] == ["user_graph"]
    (theirs.folder / "kf_views.py").unlink()
    theirs.apply()
    home.run("feast", "definitions")
    theirs.apply()
    assert theirs.get("kf_user_graph:followers", 7) == [None]
    home.run("run", "--until-idle")
    assert (theirs.get("kf_user_graph:followers", 7), theirs.get("user_graph:plan", 7, 8, 99)) == ([2], [1, 2, 3])


@pytest.mark.parametrize(
    ("online_store", "settings", "message"),
    [
        ({}, {}, "no view kinflow_user_graph yet"),
        ({}, {"repository": "nowhere"}, "cannot be read"),
        ({}, {"prefix": ""}, "feast.prefix"),
        ({}, {"join_key_type": "float"}, "feast.join_key_type"),
        ({}, {"join_key": "followers"}, "followers is one of"),
        (None, {}, "has no online store"),
        ({"type": None}, {}, "has no online store"),
        ({"type": "redis", "key_ttl_seconds": 60}, {}, "key_ttl_seconds"),
        ({"type": "redis", "connection_string": "127.0.0.1:1,password=${UNSET_NAME}"}, {}, "UNSET_NAME"),
        ({"type": "postgres", "password": "secret"}, {}, "Feast refuses"),
    ],
)
def test_what_cannot_work_is_refused_and_their_folder_is_left_alone(tmp_path, online_store, settings, message):
    home, theirs = ScratchHome(tmp_path / "home"), UsersRepository(tmp_path / "theirs", online_store)
    settle(home, **{"repository": theirs.folder} | settings)
    before = sorted(theirs.folder.rglob("*"))
    with pytest.raises(KinflowError, match=message) as refusal:
        home.run("feast", "check")
    assert "secret" not in str(refusal.value) and sorted(theirs.folder.rglob("*")) == before


def test_stale_definitions_and_files_of_theirs_are_noticed(tmp_path):
    home, theirs = ScratchHome(tmp_path / "home"), UsersRepository(tmp_path / "theirs", {})
    settle(home, repository=theirs.folder)
    with pytest.raises(KinflowError, match="kinflow did not write it"):
        home.run("feast", "definitions", "--output", theirs.folder / "theirs.py")
    home.run("feast", "definitions")
    theirs.apply()
    assert home.json("feast", "check")["store"] == "sqlite"
    settle(home, repository=theirs.folder, join_key="member_id")
    with pytest.raises(KinflowError, match="other features or keys"):
        home.run("feast", "check")
