"""The manual's way to back a home up and restore it."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from kinflow.backup import back_up
from kinflow.home import Home
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.compaction import compact
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import Segment
from kinflow_streams.journal.recovery import recover
from kinflow_training.registry import Registry
from support.histories import random_history
from support.homes import ScratchHome
from support.naive import assert_serves


@pytest.mark.slow
def test_a_restored_home_catches_up_from_kafka_and_repairs_the_store(home, kafka, redis_server, tmp_path, monkeypatch):
    monkeypatch.setenv("KINFLOW_REDIS", redis_server.url)
    monkeypatch.setenv("KINFLOW_SHARDS", "1")
    if kafka.api_version:
        monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", kafka.api_version)
    topic, events = kafka.topic(), random_history(random.Random(5), 300, users=60)
    run = ("run", "--until-idle", "--kafka", kafka.servers, "--topic", topic)
    kafka.send(topic, [b"{", *events[:200]])
    home.run(*run)
    compact(home.folder / "journal")
    (home.folder / "deny.txt").write_text("spam\n")
    assert home.json("backup", tmp_path / "backup")["events"] == 200
    history = {path.name for path in home.folder.rglob("history/*/*.parquet")}
    for folder, complaint in ((tmp_path / "backup", "exists"), (home.folder / "copy", "inside the home")):
        with pytest.raises(KinflowError, match=complaint):
            home.run("backup", folder)

    kafka.send(topic, events[200:])
    home.run(*run)
    home.ingest([{"follower": "only", "followee": "in-a-file"}])
    shutil.rmtree(home.folder)

    restored = ScratchHome(shutil.copytree(tmp_path / "backup", tmp_path / "restored"))
    assert restored.json(*run) | {"events": len(events), "rejected": 1} == restored.json("status")
    assert_serves(restored.served(events), events)
    assert restored.get("user_graph:followees", "only") == [None]
    assert history <= {path.name for path in restored.folder.rglob("history/*/*.parquet")}
    assert (restored.folder / "deny.txt").read_text() == "spam\n"


def test_a_copy_taken_during_commits_snapshots_and_promotions_is_whole(tmp_path):
    (home := Home(tmp_path / "home")).create()
    journal, registry = Journal(home.journal), Registry(home.models)

    def work():
        for n in range(1, 61):
            journal.commit([], [], {"kafka:events/0": n}, 1)
            (files := tmp_path / "files").mkdir()
            (files / "weights").write_text(str(n))
            registry.promote("hashtags", registry.add("hashtags", "default", n, {}, files).version)
            if n % 10 == 0:
                compact(home.journal)
                journal.refresh()

    copies = []
    with ThreadPoolExecutor() as threads:
        working = threads.submit(work)
        while not working.done() or not copies:
            copies.append((folder := tmp_path / f"copy{len(copies)}", back_up(home, folder)))
        working.result()
    for folder, progress in copies:
        assert recover(folder / "journal").progress == progress
        if promoted := Registry(folder / "models").promoted("hashtags"):
            assert int((promoted / "weights").read_text()) <= progress.commit


def test_a_damaged_home_leaves_no_backup(tmp_path):
    (home := Home(tmp_path / "home")).create()
    journal = Journal(home.journal)
    (journal.segments / "events.parquet").write_text("not what was committed")
    journal.commit([Segment("events.parquet", 1, crc32=1)], [], {}, 1)
    with pytest.raises(KinflowError, match="is damaged"):
        back_up(home, tmp_path / "backups" / "today")
    assert not list((tmp_path / "backups").iterdir())


def test_a_copy_of_simulated_data_still_says_so(tmp_path):
    (home := Home(tmp_path / "home")).create()
    recover(home.journal)
    home.simulated_mark.touch()
    back_up(home, tmp_path / "copy")
    assert Home(tmp_path / "copy").simulated_mark.exists()
