import random
from pathlib import Path

import pytest

from kinflow_features.publishing import publisher
from kinflow_features.serving.repository import Repository
from kinflow_features.stores.sqlite_store import SqliteStore
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal import journal
from kinflow_streams.journal.compaction import write_snapshot
from support.histories import random_history
from support.homes import ScratchHome, write_events
from support.naive import assert_serves

FOLLOW = {"type": "follow", "follower": "a", "followee": "b"}


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_restart_resumes_from_snapshot_and_tail_with_any_shard_count(home, store, request, monkeypatch):
    if store == "redis":
        monkeypatch.setenv("KINFLOW_REDIS", request.getfixturevalue("redis_server").url)
    events = random_history(random.Random(1), 3000, users=200)
    monkeypatch.setenv("KINFLOW_SHARDS", "2")
    with monkeypatch.context() as eager:
        eager.setattr(journal, "_ROWS_LIKE_ONE_COMMIT", 10**6)
        home.ingest(events[:2000])
    assert list((home.folder / "journal/snapshots").iterdir())
    monkeypatch.setenv("KINFLOW_SHARDS", "1")
    home.ingest(events[2000:])
    assert_serves(home.served(events), events)
    assert home.json("status")["events"] == len(events)


def test_reports_and_exit_codes(home):
    Path("follows.csv").write_text("follower,followee\na,b\na,c\na,\n")
    Path("nothing.csv").write_text("follower,followee\n")
    dated = write_events("dated.jsonl", [FOLLOW | {"type": "unfollow", "ts": 5}])
    assert "2 events" in home.run("ingest", "follows.csv", "--dry-run").output
    assert not home.folder.exists()
    output = home.run("ingest", dated, "follows.csv", "follows.csv", "nothing.csv", exit_code=1).output
    for told in [
        "2 events (2 follow)",
        "1 rejected: `followee` is missing",
        "1 undated rows lost",
        "skipped",
        "no events",
    ]:
        assert told in output
    status = home.json("status")
    assert (status["events"], status["rejected"], status["running"]) == (3, 1, False)
    assert home.json("get", "user", "a", "nobody")[0]["user_graph"] == {"followers": 0, "followees": 1}


def test_a_clean_start_writes_only_what_changes_and_an_unclean_one_everything(home, monkeypatch):
    events = [FOLLOW, {"user": "gone", "post": 1, "tags": ["old"]}]
    home.ingest(events)
    written, write = [], SqliteStore.write

    def record(store, updates, *rest):
        written.extend(id for update in updates if update.view != "hashtag_charts" for id in update.rows[0].to_pylist())
        return write(store, updates, *rest)

    def crash(store, updates, *rest):
        if updates:
            raise RuntimeError("crash")
        return write(store, updates, *rest)

    monkeypatch.setattr(SqliteStore, "write", record)
    home.ingest([FOLLOW | {"follower": "x", "followee": "y"}])
    assert set(written) == {"x", "y"}

    # The erasure is committed but never published, and the snapshot then forgets both the id and the tag.
    monkeypatch.setattr(SqliteStore, "write", crash)
    with pytest.raises(RuntimeError, match="crash"):
        home.ingest([{"type": "erase", "user": "gone"}])
    write_snapshot(home.folder / "journal")
    assert home.get("hashtag_stats:posts", "old") == [1]
    monkeypatch.setattr(SqliteStore, "write", record)
    home.run("run", "--until-idle")
    assert home.get("hashtag_stats:posts", "old") == home.get("user_activity:posts", "gone") == [None]
    assert set(written) == {"a", "b", "x", "y"}


def test_new_settings_and_a_new_store_are_filled_from_the_journal(home, redis_server, monkeypatch):
    home.ingest([{"user": "a", "gender": "f"}, FOLLOW, FOLLOW | {"follower": "c"}])
    assert home.get("user_propagation:female", "b", "c") == [1, 1]
    monkeypatch.setenv("KINFLOW_REDIS", redis_server.url)
    Path("kinflow.toml").write_text('[propagation]\nstrategy = "beta"\nsteps = 1\n')
    home.run("run", "--until-idle")
    assert home.get("user_propagation:female", "b", "c") == [1, None]
    assert not (home.folder / "feast/data/online.db").exists()
    with pytest.raises(KinflowError, match="another home's features"):
        ScratchHome(home.folder.with_name("other")).ingest([FOLLOW])

    monkeypatch.delenv("KINFLOW_REDIS")  # forgetting it must not strand the erased user's rows
    home.ingest([{"type": "erase", "user": "a"}, {"user": "b", "gender": "m"}])
    assert not redis_server.client.keys("*akinflow")


def test_an_outage_ends_ingest_with_its_events_kept(home, redis_server, monkeypatch):
    monkeypatch.setenv("KINFLOW_REDIS", redis_server.url)
    monkeypatch.setattr(publisher, "PATIENCE_SECONDS", 0)
    prepare = Repository.prepare
    monkeypatch.setattr(Repository, "prepare", lambda repository: (prepare(repository), redis_server.stop()))
    with pytest.raises(KinflowError, match=r"Redis failed.*The work is kept"):
        home.ingest([FOLLOW])
    with pytest.raises(KinflowError, match="Redis failed"):
        home.run("get", "user", "a")
    assert home.json("status")["events"] == 1
