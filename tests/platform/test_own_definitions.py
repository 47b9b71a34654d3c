"""The life of a definition in a real home: added, filled, read in every way, changed, removed and purged."""

import re
import time
import tomllib
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import kinflow
from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.own import own_definitions
from kinflow.pipeline.owner import owning
from kinflow.pipeline.plan import Plan
from kinflow.settings import load_settings
from kinflow.settings.own import OwnSettings
from kinflow_features.publishing.retiring import retire
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.own_views import all_views
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import Update
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import try_lock
from support.http import call, in_thread, look_up
from support.stored_files import files_holding

READ, NARROW = "r" * 16, "n" * 16
DEFINED = f"""
http = {{ read_token = "{READ}", view_tokens = [{{ token = "{NARROW}", views = ["user_language"] }}] }}
[own]
events = ["view"]
fields = ["seconds"]
counters.pets = {{ event = "post", where = {{ tags = "#Cats" }} }}
counters.watched = {{ event = "view", credit = "author", sum = "seconds", half_life_hours = 24 }}
counters.fans = {{ event = "follow", credit = "followee" }}
labels.language = {{ classes = ["en", "de"] }}
"""
IN_THE_WORKING_FOLDER = """
project = "mine"
history.keep_days = 0
[own]
events = ["view"]
fields = ["seconds", "note"]
counters.watched = { event = "view", credit = "author", sum = "seconds" }
labels.language = { classes = ["en", "de"] }
"""
CHANGED = """
[own.counters]
pets = { event = "post", where = { tags = "dogs" } }
fans = { event = "follow", credit = "followee", half_life_hours = 1e6 }
"""


def test_a_definition_from_start_to_end(home, tmp_path):
    def read(feature, *ids):
        return home.feast().get_online_features([feature], {"user_id": list(ids)}).to_dict()[feature.split(":")[1]]

    def past(feature, *ids):
        asked = pd.DataFrame({"user_id": ids, "event_timestamp": pd.Timestamp.now("UTC")})
        found = pl.from_pandas(home.feast().get_historical_features(asked, [feature]).to_df())
        return dict(found.select("user_id", feature.split(":")[1]).rows())

    now, settings = int(time.time()), home.folder / "kinflow.toml"
    posts = [{"user": "ann", "tags": ["cats"]}, {"user": "bob", "tags": ["dogs"]}]
    home.ingest([*posts, *({"follower": user, "followee": "ann", "ts": now} for user in ("bob", "leaver-7"))])

    settings.write_text(DEFINED)
    (rows := tmp_path / "rows.csv").write_text(
        f"type,user,author,Seconds,Language,ts\nlabel,ann,,,DE,{now}\nview,bob,leaver-7,2.5,,{now - 86_400}\n"
    )
    home.run("ingest", rows)
    assert read("user_pets:pets", "ann", "bob") == [1, None]
    assert read("user_watched:watched", "leaver-7") == [pytest.approx(1.25, abs=0.02)]
    assert past("user_language:language", "leaver-7") == {"leaver-7": "de"}
    assert home.json("get", "user", "bob")[0]["user_language"]["language_shares"] == [0, 1]
    assert home.json("export", "user_language", "--count", "--where", "pets = 0")["rows"] == 2
    client = kinflow.Client(home.folder)
    assert client.get_online_features(["user_fans"], {"user_id": ["ann"]}).to_dict()["fans"] == [2]
    with in_thread(create_app(Home(home.folder), load_settings(home.folder).http)) as url:
        for token, view, status in ((READ, "pets", 200), (NARROW, "language", 200), (NARROW, "pets", 403)):
            assert look_up(url, [f"user_{view}"], ["ann"], Authorization=f"Bearer {token}").status == status
        shown = call(url, "/console/api/user?id=bob", Authorization=f"Bearer {NARROW}").body["views"]
        assert list(shown) == ["user_language"]
    assert "user_watched" in home.run("verify", "--json").stdout

    settings.write_text(CHANGED)
    assert files_holding(home.folder / "feast/data/history/user_watched", "leaver-7")
    home.run("erase", "leaver-7", "--now")
    assert not files_holding(home.folder, "leaver-7")
    assert read("user_pets:pets", "ann", "bob") == [None, 1]
    assert pd.isna(past("user_pets:pets", "ann").get("ann"))
    assert past("user_fans:fans", "ann") == {"ann": pytest.approx(1)}
    assert not {"user_language", "user_watched"} & {view.name for view in home.feast().list_feature_views()}
    with pytest.raises(KinflowError, match="no view 'user_language'"):
        client.get_online_features(["user_language"], {"user_id": ["ann"]})
    home.run("verify")


def test_every_source_gives_own_fields_and_a_command_without_the_settings_loses_nothing(home, kafka, monkeypatch):
    def view(seconds, user="bob"):
        return {"type": "view", "user": user, "author": "ann", "id": f"v{seconds}", "seconds": seconds}

    def watched():
        return home.feast().get_online_features(["user_watched:watched"], {"user_id": ["ann"]}).to_dict()["watched"]

    if kafka.api_version:
        monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", kafka.api_version)
    (settings := Path("kinflow.toml")).write_text(IN_THE_WORKING_FOLDER)
    label = {"type": "label", "user": "leaver-7", "language": "secret-tongue"}
    kafka.send(topic := kafka.topic(), [view(1), view(2, "leaver-7") | {"note": "secret-note"}, label])
    home.run("run", "--kafka", kafka.servers, "--topic", topic, "--until-idle")
    assert watched() == [3]

    settings.unlink()
    pl.DataFrame([view(4.5)]).write_parquet("views.parquet")
    home.run("ingest", "views.parquet")
    assert (watched(), home.feast().project) == ([7.5], "mine")

    folders, kept = Home(home.folder), load_settings(home.folder)
    assert kept.history.keep_days == 0
    plan, app = Plan(folders, kept), create_app(folders, kept.http)
    with try_lock(folders.run_lock), owning(plan, try_lock(folders.writer_lock)) as owner, in_thread(app) as url:
        owner.step()
        posted = in_background(lambda: call(url, "/events", view(8)))
        while not posted.done():
            owner.step()
    assert watched() == [15.5]

    settings.write_text('project = "renamed"')
    assert files_holding(home.folder, "secret-note") and files_holding(home.folder, "secret-tongue")
    home.run("erase", "leaver-7", "--now")
    assert (watched(), home.feast().project) == ([13.5], "renamed")
    assert not files_holding(home.folder, "leaver-7", "secret-note", "secret-tongue")

    settings.write_text("own.events = []")
    assert load_settings(home.folder).own == OwnSettings()


def test_a_removed_view_leaves_redis_and_the_others_stay(tmp_path, redis_server):
    counters = {name: {"event": "post"} for name in ("gone", "kept")}
    views = all_views(own_definitions(OwnSettings(counters=counters)))
    store, own = Repository(tmp_path, "kinflow", redis_server.url).open_store(), [views[f"user_{n}"] for n in counters]
    for view in own:
        rows = pl.DataFrame({"user_id": ["ann"], view.features[0].name: [3]}).to_arrow().cast(view.schema)
        store.write([Update(view.name, rows.to_batches()[0], rows[0].chunk(0)[:0])], 0, b"")
    retire(store, own[:1], "home")
    assert [Lookup(store).columns(view, ["ann"]) for view in own] == [{"gone": [None]}, {"kept": [3]}]


def test_the_manual_s_settings_are_accepted():
    manual = (Path(__file__).parents[2] / "docs/features.md").read_text()
    own = own_definitions(OwnSettings(**tomllib.loads(re.search(r"```toml\n(.*?)```", manual, re.S)[1])["own"]))
    assert own.counters and all(f"`user_{each.name}`" in manual for each in (*own.counters, *own.labels))
