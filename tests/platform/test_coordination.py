"""The inbox, the schedule and the settings."""

from pathlib import Path

import pytest

from kinflow.inbox import Inbox, Promote
from kinflow.schedule import Attempt
from kinflow.settings import load_settings
from kinflow_streams.background import in_background
from kinflow_streams.clock import DAY, HOUR
from kinflow_streams.errors import KinflowError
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


@pytest.mark.parametrize(
    ("elapsed", "events", "is_due"),
    [(DAY, 101, True), (DAY, 100, False), (HOUR, 199, False), (HOUR, 200, True), (HOUR // 60, 200, False)],
)
def test_when_a_model_is_retrained(elapsed, events, is_due):
    assert Attempt(at=DAY, events=100).is_outdated(DAY + elapsed, events, interval=DAY) == is_due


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
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, cause):
    Path("kinflow.toml").write_text(text)
    with pytest.raises(KinflowError, match=cause):
        load_settings(tmp_path)
