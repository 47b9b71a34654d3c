import sqlite3
from contextlib import closing

import pytest

from kinflow_streams.errors import KinflowError
from support.publishing import past_values

FOLLOWS = [{"follower": f"fan{day}", "followee": "star", "ts": f"2024-05-0{day}T09:00"} for day in (3, 1, 2)]


def test_ingest_gives_an_empty_home_its_past(home):
    with pytest.raises(KinflowError, match="not a period"):
        home.ingest(FOLLOWS, "--history", "daily")
    assert home.ingest(FOLLOWS, "--history", "1d")["events"] == 3
    times = ["2024-05-01 12:00", "2024-05-02 12:00", "2024-05-03 12:00", "2100-01-01 00:00"]
    assert past_values(home.folder / "feast", "user_graph:followers", "star", *times) == [None, 1, 2, 3]
    with pytest.raises(KinflowError, match="needs an empty home"):
        home.ingest(FOLLOWS, "--history", "1d")


def test_verify_finds_a_lost_row_and_repairs_it(home):
    home.ingest(FOLLOWS)
    with closing(sqlite3.connect(next((home.folder / "feast").rglob("online*.db")))) as store, store:
        store.execute("DELETE FROM kinflow_user_graph WHERE CAST(substr(entity_key, -4) AS TEXT) = 'star'")
    assert "star" in home.run("verify", exit_code=1).stdout
    repaired = home.json("verify", "--repair")
    assert (repaired["wrong_rows"], repaired["left"], home.get("user_graph:followers", "star")) == (1, 0, [3])
