import shutil
from pathlib import Path

import polars as pl
import pytest

from kinflow.home import Home
from kinflow.retraining import in_ray_task, with_job
from kinflow.settings import load_settings
from kinflow_features.structures.table import Table
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_streams.events import column_keys
from kinflow_streams.journal.journal import Journal
from kinflow_streams.locks import locked
from support.homes import write_events
from support.programs import FIXTURES
from support.servers import wait_until
from support.stored_files import files_holding

TRAINED = FIXTURES / "format-1/home"
SECRETS = ("sim77", "whisper", "secrettag", "oldtag")


def test_no_stored_file_holds_an_erased_user_or_their_text(home):
    shutil.copytree(TRAINED, home.folder)
    post = {"user": "sim77", "post": "1", "text": "whisper", "tags": ["secrettag", "travel"]}
    home.ingest([post | {"post": "0", "tags": ["oldtag"]}, post, {"user": "sim77", "text": "whisper", "likes": "?"}])
    home.ingest([{"type": "delete_post", "user": "sim77", "post": "0"}, {"user": "sim1", "likes": "kept"}])
    key = column_keys(pl.Series(["sim77"]), Journal(home.folder / "journal").header.seed)
    tables = [path for path in home.folder.rglob("*.safetensors") if key.tobytes() in path.read_bytes()]
    places = {path.relative_to(home.folder).parts[:3] for path in files_holding(home.folder, *SECRETS)}
    assert {("feast", "data", "history"), ("feast", "data", "online.db")} < places
    assert len(tables) >= 4

    Path("ids.csv").write_text("asked,user\r\nmonday,sim77\r\n")
    with pytest.raises(KinflowError, match="--file"):
        home.run("erase", "ids.csv")
    assert home.json("erase", "--file", "ids.csv", "--now") == {"erased": 1, "purged": True}
    assert not files_holding(home.folder, *SECRETS)
    assert not any(Table.load(path).has(key).any() for path in tables)

    late = [post, {"follower": "sim1", "followee": "sim77"}, {"follower": "sim77"}]
    (home.folder / "feast/data/online.db").unlink()  # every row is published and recorded again
    home.run("ingest", write_events("late.jsonl", late))
    assert not files_holding(home.folder, *SECRETS)
    assert files_holding(home.folder / "journal", "kept")
    assert files_holding(home.folder / "feast/data/history/hashtag_stats", "travel")
    assert home.json("verify")["wrong_rows"] == 0
    assert len(home.json("tags", "similar", "travel", "--top", 3)) == 3


def test_a_running_job_gives_way_to_a_purge_and_starts_again(home):
    (opened := Home(home.folder)).create()
    settings, folders = load_settings(home.folder), []

    def endless(job):
        while True:
            pass

    def work(job):
        folders.append(job.folder)
        return in_ray_task(endless, job, opened, settings) if len(folders) == 1 else "done"

    outcome = in_background(lambda: with_job(opened, settings, "test", work))
    wait_until(lambda: folders)
    with locked(opened.purge_lock), locked(opened.jobs_lock):
        assert (folders[0].exists(), outcome.done()) == (False, False)
    assert outcome.result(30) == "done"
