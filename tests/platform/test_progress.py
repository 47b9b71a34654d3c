import gzip

import polars as pl
import pytest

from kinflow.cli.display import working
from kinflow.estimates import expecting
from kinflow.home import Home
from kinflow_streams.sources.file_sizes import estimate_records
from support.servers import wait_until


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


def test_a_terminal_is_shown_the_time_left(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with working("Training", 3000):
        wait_until(lambda: " left" in capsys.readouterr().err, 20)
