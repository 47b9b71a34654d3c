"""The examples, run as their README says, where kinflow cannot be imported."""

import json
import os
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import pandas as pd
import pytest

from support.homes import ScratchHome
from support.programs import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def start(tmp_path_factory, shared_ray):
    folder = tmp_path_factory.mktemp("examples")
    home = ScratchHome(folder / "home")
    home.run("ingest", "--history", "1d", EXAMPLES / "data/events.jsonl")
    for package in ("kinflow", "kinflow_streams", "kinflow_features", "kinflow_training"):
        (folder / f"{package}.py").write_text("raise ImportError")

    def start(name, *args):
        command = [sys.executable, EXAMPLES / name, home.folder / "feast", *args]
        return subprocess.Popen(
            command, env=os.environ | {"PYTHONPATH": str(folder)}, stdout=subprocess.PIPE, text=True
        )

    return start


def test_the_training_set_holds_nothing_from_after_a_label(start, tmp_path):
    with start("training_set.py", EXAMPLES / "data/churn.csv", tmp_path / "set.parquet") as program:
        assert "followers" in program.stdout.read()
    assert pd.read_parquet(tmp_path / "set.parquet")[["user_id", "followers", "posts", "churned"]].values.tolist() == [
        ["alice", 1, 1, 0],
        ["bob", 0, 0, 0],  # alice followed him an hour before, within a day that had not ended
        ["alice", 2, 1, 0],
        ["alice", 1, 2, 0],
        ["bob", 1, 0, 1],
    ]


def test_the_service_answers_from_the_online_store(start):
    with start("profile_service.py", "--port", "0") as program:
        try:
            url = program.stdout.readline().strip()
            assert json.load(urlopen(f"{url}/users/alice")) == {
                "user": "alice",
                "followers": 1,
                "posts": 2,
                "interests": ["travel", "beach"],
                "may_see_adult_content": True,
            }
            assert json.load(urlopen(f"{url}/users/carol"))["may_see_adult_content"] is False
            with pytest.raises(HTTPError, match="404"):
                urlopen(f"{url}/users/nobody")
        finally:
            program.kill()
