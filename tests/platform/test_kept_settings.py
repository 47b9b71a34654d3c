import logging
from operator import attrgetter
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kinflow.cli.app import app
from kinflow.settings import Settings, load_settings
from kinflow.settings.kept import KEPT, KEPT_FILE
from kinflow.settings.spelling import setting_names
from kinflow_streams.errors import KinflowError

CHANGED = """
project = "mine"
gender_codes = { 1 = "female", 2 = "male" }
max_p_minor = 0
trend_half_life_hours = 6
erase_within_hours = 1
sources = [{ files = "*.csv", type = "follow" }]
kafka.types = { a = "follow", b = "post" }
own = { events = ["view"], counters.views.event = "view" }
history = { every_minutes = 0, keep_days = 0 }
propagation = { strategy = "beta", alpha = 0, beta = 0.5, gamma = 0.5, steps = 2 }
[training]
every_hours = 0
cron = "30 3 * * *"
after_events = 5
text_every_hours = 0
paradox_every_hours = 0
balanced = true
user_embedding = false
dimensions = 8
seed = 1
"""
# Where to connect, and how much of the machine to use. The Feast repository remembers `redis` and `feast`.
NOT_KEPT = ("shards", "min_ray_workers", "redis", "feast", "http", "kafka", "schema_registry", "monitoring")
NOT_KEPT += ("training.workers", "training.deadline_minutes")


@pytest.fixture
def run_with(tmp_path):
    (home := tmp_path / "home").mkdir()

    def run_with(text):
        Path("kinflow.toml").write_text(text)
        (settings := load_settings(home)).keep_in(home)
        settings.name_recalled()
        return settings

    return run_with


def test_every_setting_is_kept_or_known_to_change_no_result():
    assert set(setting_names(Settings)) - {"history", "propagation", "training"} == {
        name for name in setting_names(Settings) if f"{name}.".startswith(tuple(f"{each}." for each in KEPT + NOT_KEPT))
    }


def test_each_is_remembered_while_unset_and_named(run_with, caplog):
    caplog.set_level(logging.INFO, "kinflow")
    given = run_with(CHANGED)
    assert not [name for name in KEPT if attrgetter(name)(given) == attrgetter(name)(Settings())] and not caplog.text
    for text in ("", CliRunner().invoke(app, ["init", "--print"]).stdout):
        assert run_with(text).model_dump() == given.model_dump()
    assert all(f"`{name}`" in caplog.text for name in KEPT)


def test_a_default_that_is_given_ends_it_and_a_table_is_replaced_whole(run_with, monkeypatch):
    run_with(CHANGED)
    monkeypatch.setenv("KINFLOW_MAX_P_MINOR", "0.05")
    monkeypatch.setenv("KINFLOW_GENDER_CODES", "{}")
    run_with('sources = []\npropagation.steps = 3\nkafka.types = { a = "like" }\ntraining.cron = ""\nown.events = []')
    for name in ("MAX_P_MINOR", "GENDER_CODES"):
        monkeypatch.delenv(f"KINFLOW_{name}")
    now = run_with("")
    for name in ("max_p_minor", "gender_codes", "sources", "propagation.steps", "training.cron", "own"):
        assert attrgetter(name)(now) == attrgetter(name)(Settings())
    assert (now.kafka.types, now.propagation.strategy) == ({"a": "like"}, "beta")


@pytest.mark.parametrize(
    ("given", "overruled"),
    [
        ('sources = [{ topic = "a", fields = { type = "verb" } }]', "kafka.types"),
        ('kafka.types = { a = "unfollow" }', "sources"),
        ("training.every_hours = 0", "training.cron"),
        ("propagation.alpha = 0.3", "propagation.strategy"),
    ],
)
def test_a_recalled_setting_never_overrules_a_given_one(run_with, given, overruled):
    run_with(CHANGED)
    assert attrgetter(overruled)(run_with(given)) == attrgetter(overruled)(Settings())


def test_a_bad_kept_value_is_blamed_on_its_file(tmp_path):
    (tmp_path / KEPT_FILE).write_text('{"max_p_minor":7}')
    with pytest.raises(KinflowError, match=f"`max_p_minor`.*{KEPT_FILE}"):
        load_settings(tmp_path)


def test_no_address_and_no_option_of_one_command_is_kept(tmp_path):
    settings = Settings(sources=[{"url": "wss://me:hunter2@host", "format": "jetstream"}], max_p_minor=0.01)
    settings.training.dimensions = 8  # as `train --dimensions` does
    settings.keep_in(tmp_path)
    assert (tmp_path / KEPT_FILE).read_text() == '{"max_p_minor":0.01}'


def test_what_version_0_2_kept_is_read(tmp_path):
    (tmp_path / KEPT_FILE).write_text('{"project":"mine","history":{"keep_days":0.0},"own":{"events":["view"]}}')
    settings = load_settings(tmp_path)
    assert (settings.project, settings.history.keep_days, settings.own.events) == ("mine", 0, ["view"])


def test_a_command_without_the_file_decodes_and_publishes_as_before(home):
    (file := Path("kinflow.toml")).write_text('gender_codes = { 1 = "female" }\npropagation.steps = 1')
    home.ingest([{"user": "a", "gender": 1}, {"follower": "b", "followee": "a"}, {"follower": "c", "followee": "b"}])
    file.unlink()
    assert home.ingest([{"user": "d", "gender": 1}, {"follower": "e", "followee": "d"}])["rejected"] == 0
    reached = pytest.approx(1, abs=0.01)
    assert home.get("user_propagation:female", "b", "c", "e") == [reached, None, reached]
