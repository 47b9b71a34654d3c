"""The README's commands and program, on an install from this repository's git URL."""

import os
import re
import subprocess

import polars as pl
import pytest

from kinflow_streams.simulator.simulation import Scenario, Simulation
from support.installing import CHECKOUT, install

README = (CHECKOUT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", README)


def write_files():
    events = pl.concat(Simulation.of_last_week(Scenario(users=400, events=6000, labelled=0.6, tags=100)))
    events.filter(type="follow").select("follower", "followee").write_csv("follows.csv")
    events.filter(type="label").select("user", "gender", "age").write_csv("labels.csv")
    events.filter(type="post").select("user", "post", "text", "tags", "ts").write_ndjson("posts.jsonl")


def test_the_silent_install_is_announced():
    planned = subprocess.check_output(["make", "--dry-run", "--always-make", "install"], cwd=CHECKOUT, text=True)
    assert planned.index("a few minutes") < planned.index("pip install")


@pytest.mark.slow
def test_its_commands_work_as_written(kafka, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = install(f"git+{CHECKOUT.as_uri()}", tmp_path / "environment")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", kafka.api_version or "")
    write_files()
    kafka.send(topic := kafka.topic(), [{"follower": "bob", "followee": "alice"}])
    script = next(block for block in blocks("sh") if block.startswith("kinflow"))
    script = script.replace("localhost:9092 --topic events", f"{kafka.servers} --topic {topic} --until-idle")
    printed = subprocess.check_output(["sh", "-ec", script], text=True)
    assert "Promoted demographics" in printed and "Promoted hashtags" in printed
    (program,) = blocks("python")
    assert "'followers': [1]" in subprocess.check_output([programs / "python", "-c", program], text=True)
