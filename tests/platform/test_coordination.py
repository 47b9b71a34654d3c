"""The inbox, the schedule and the settings."""

import shutil
import threading
import time
from pathlib import Path

import msgspec
import pytest

from kinflow.home import Home
from kinflow.inbox import Inbox, Promote
from kinflow.schedule import Attempt, Schedule, Trigger
from kinflow.settings import load_settings
from kinflow_streams.background import in_background
from kinflow_streams.clock import DAY, HOUR, now
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import locked
from kinflow_training.registry import Registry
from support.programs import FIXTURES
from support.servers import wait_until


def test_a_request_waits_for_its_answer_and_leaves_nothing(tmp_path):
    inbox = Inbox(tmp_path)
    asked = in_background(lambda: inbox.ask(Promote("m", "1")))
    ((path, request),) = wait_until(inbox.waiting)
    assert (request, asked.done()) == (Promote("m", "1"), False)
    inbox.answer(path, error="no such version")
    assert not inbox.waiting()
    with pytest.raises(KinflowError, match="no such version"):
        asked.result(10)
    assert not list(tmp_path.iterdir())


def test_the_request_of_a_dead_process_is_dropped(tmp_path):
    (tmp_path / "1.request").write_text('{"type": "Promote", "model": "m", "version": "1"}')
    assert not Inbox(tmp_path).waiting()
    assert not list(tmp_path.iterdir())


NIGHTLY = Trigger(24, "30 3 * * *")


@pytest.mark.parametrize(
    ("trigger", "elapsed", "events", "is_due"),
    [
        (Trigger(24), DAY, 101, True),
        (Trigger(24), DAY, 100, False),
        (Trigger(24), HOUR, 199, False),
        (Trigger(24), HOUR, 200, True),
        (Trigger(24), HOUR // 60, 200, False),
        (Trigger(0), 9 * DAY, 999, False),
        (NIGHTLY, 3 * HOUR, 999, False),
        (NIGHTLY, 7 * HOUR // 2, 101, True),
        (NIGHTLY, 9 * DAY, 101, True),  # it was missed
        (NIGHTLY, 9 * DAY, 100, False),
        (Trigger(24, "0 0 1 * *"), 9 * DAY, 101, False),
        (Trigger(0, new_events=50), 0, 149, False),
        (Trigger(0, new_events=50), 0, 150, True),
        (Trigger(24, new_events=50), DAY, 101, True),
    ],
)
def test_when_a_model_is_retrained(trigger, elapsed, events, is_due):
    assert trigger.has_fired(Attempt(at=DAY, events=100), DAY + elapsed, events) == is_due


def test_the_schedule_runs_one_job_at_a_time_and_remembers_it_after_a_failure_and_a_restart(tmp_path, monkeypatch):
    (home := Home(tmp_path)).create()
    settings, started, may_end = load_settings(tmp_path), [], threading.Event()

    def failing(home, settings, name):
        started.append(name)
        may_end.wait(60)
        raise ZeroDivisionError

    monkeypatch.setattr("kinflow.schedule.retrain", failing)
    monkeypatch.setattr("kinflow.schedule._LOOK_SECONDS", 0)
    schedule = Schedule(home, settings)
    wait_until(lambda: schedule.keep_up(100) or started)
    for _ in range(5):
        schedule.keep_up(100)
        time.sleep(0.02)
    assert started == ["demographics"]
    may_end.set()
    wait_until(lambda: schedule.keep_up(100) or not Schedule(home, settings).due(now(), 100))
    assert started == ["demographics", "hashtags", "paradox"]
    assert Schedule(home, settings).due(now() + DAY, 101) == started


def test_the_schedule_heeds_commands_pins_and_rollbacks(tmp_path):
    home = Home(shutil.copytree(FIXTURES / "format-1/home", tmp_path / "home"))
    home.create()
    registry, settings = Registry(home.models), load_settings(home.folder)
    old = registry.promoted("demographics")
    assert len(Schedule(home, settings).due(now(), 5)) == 4
    new = registry.add("demographics", "default", 9, {}, shutil.copytree(old, tmp_path / "m"), events=5, began_at=now())
    registry.promote("demographics", new.version)
    with locked(home.jobs / "paradox.lock"):
        assert Schedule(home, settings).due(now(), 5) == ["hashtags"]

    (home.folder / "schedule.json").write_bytes(msgspec.json.encode({"text": Attempt(now(), 9, new.version)}))
    assert "text" not in Schedule(home, settings).due(now() + DAY, 9)
    registry.promote("demographics", old.name)
    registry.set_pinned("demographics", True)
    assert set(Schedule(home, settings).due(now() + DAY, 9)) == {"hashtags", "paradox", "text"}


def test_the_environment_beats_the_working_folder_which_beats_the_home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / "kinflow.toml").write_text('shards = 5\nproject = "p"\n[kafka]\ngroup = "g"\nreaders = 2\n')
    Path("kinflow.toml").write_text("shards = 6\n[kafka]\nreaders = 3\n")
    monkeypatch.setenv("KINFLOW_SHARDS", "7")
    monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", "2.3")
    settings = load_settings(home)
    assert (settings.shards, settings.project) == (7, "p")
    assert (settings.kafka.group, settings.kafka.readers, settings.kafka.api_version) == ("g", 3, "2.3")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shrads = 2", "`shrads`: there is no such"),
        ("[propagation]\nalpha = 2", "`propagation.alpha`"),
        ("=", "line 1"),
        ('[training]\ncron = "nightly"', "`training.cron`"),
        ('[training]\ncron = "0 0 30 2 *"', "ever comes due"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, cause):
    Path("kinflow.toml").write_text(text)
    with pytest.raises(KinflowError, match=cause):
        load_settings(tmp_path)
