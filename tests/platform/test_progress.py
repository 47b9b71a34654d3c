import gzip
import re
import shutil
import time
from pathlib import Path
from unittest import mock

import polars as pl
import pytest

from kinflow.cli import progress
from kinflow.estimates import expecting
from kinflow.home import Home
from kinflow_streams.errors import KafkaUnavailableError
from kinflow_streams.sources.file_sizes import estimate_records
from support.homes import ScratchHome, write_events
from support.servers import free_port, wait_until


def test_records_are_estimated_from_a_sample(tmp_path):
    follows = pl.select(follower=pl.int_range(10**6, 10**6 + 200_000), followee=7)
    follows.write_csv(tmp_path / "a.csv")
    follows.write_parquet(tmp_path / "b.parquet")
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress(follows.head(1000).write_ndjson().encode()))
    (tmp_path / "broken.parquet").write_text("no")
    assert estimate_records(tmp_path.iterdir()) == pytest.approx(401_000, rel=0.01)


def test_an_estimate_learns_from_the_last_time(tmp_path):
    (home := Home(tmp_path)).create()
    with expecting(home, ["demographics"]) as first:
        pass
    with expecting(home, ["demographics"]) as second:
        assert second < first / 2


def test_an_estimate_creates_no_home(tmp_path):
    with expecting(Home(tmp_path / "none"), ["export"]) as seconds:
        assert seconds > 0
    assert not (tmp_path / "none").exists()


def test_a_terminal_is_shown_the_time_left(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.working("Training", 3000):
        wait_until(lambda: " left" in capsys.readouterr().err, 20)
    with progress.counting_stages() as tell:
        tell("Reading", 5, 5)
        for done in range(3):
            tell("Replaying", done, 1000)
            time.sleep(0.01)
        wait_until(lambda: re.search("Replaying.* left", capsys.readouterr().err), 20)


def test_work_that_outlasts_its_estimate_keeps_its_spinner_and_clock(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    late = r"[\u2800-\u28ff].*Training.*0:00:(?!00)\d\d.*longer than expected"
    with progress.working("Training", 0.01):
        wait_until(lambda: re.search(late, capsys.readouterr().err), 20)


def test_the_time_left_runs_out_while_the_count_stands_still():
    bar, now = progress._bar(), 0
    bar.get_time = lambda: now
    task, shown = bar.add_task("Ingesting", total=30), []
    for now in (1, 2):
        bar.update(task, completed=10 * now)
    for now in (2, 5):  # noqa: B007
        shown.append(bar.columns[-1].render(bar.tasks[0]).plain)
    assert shown == ["about 0:00:01 left", ""]


@pytest.mark.parametrize(
    ("command", "work"),
    [
        ("erase ann", "kinflow.session.with_pipeline"),
        ("export user_graph out.csv", "kinflow.export.files.write"),
        ("backup copy", "kinflow.backup.back_up"),
        ("models unpin hashtags", "kinflow.session.with_pipeline"),
        ("evaluate demographics", "kinflow.embedded_ray.embedded_ray"),
        ("evaluate hashtags", "kinflow_training.hashtags.evaluation.evaluate"),
    ],
)
def test_long_commands_give_their_bar_an_estimate(tmp_path, command, work):
    home = ScratchHome(shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2/home", tmp_path / "home"))
    with (
        mock.patch.object(progress, "working", wraps=progress.working) as working,
        mock.patch("kinflow.queries.Queries"),
        mock.patch(work, side_effect=InterruptedError),
        pytest.raises(InterruptedError),
    ):
        home.run(*command.split())
    assert working.call_args.args[1] > 0


def test_a_terminal_is_told_that_run_waits_for_kafka(tmp_path, monkeypatch):
    monkeypatch.setenv("KINFLOW_KAFKA__TIMEOUT_SECONDS", "1")
    with mock.patch.object(progress, "working") as working, pytest.raises(KafkaUnavailableError):
        ScratchHome(tmp_path / "home").run("run", "--kafka", f"127.0.0.1:{free_port()}", "--topic", "events")
    working.assert_called_once_with("Reaching Kafka")


def test_the_past_is_counted_in_records_and_then_in_periods(tmp_path):
    follows = [{"follower": "a", "followee": "b", "ts": f"2024-05-0{day}"} for day in (1, 1, 2)]
    with (
        mock.patch.object(progress, "counting_stages") as counting,
        mock.patch("kinflow.session.with_pipeline", side_effect=InterruptedError),
        pytest.raises(InterruptedError),
    ):
        ScratchHome(tmp_path / "home").run("ingest", write_events("a.jsonl", follows), "--history", "1d")
    told = [call.args[1:] for call in counting.return_value.__enter__.return_value.call_args_list]
    assert told == [(0, 3), (3, 3), (0, 2), (1, 2)]
