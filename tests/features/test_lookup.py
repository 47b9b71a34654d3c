"""Tables and scans of the online store."""

import sqlite3

import pyarrow as pa
import pytest
import redis

from kinflow_features.serving import lookup as lookup_module
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.readers import reader_of
from kinflow_features.serving.views import USER_ACTIVITY, USER_GRAPH, VIEWS
from kinflow_streams.errors import KinflowError
from support.stores import IDS, WRITTEN_AT, sample_rows


def test_a_table_has_a_row_for_each_id_and_nulls_for_strangers(filled_home):
    lookup = Lookup(filled_home.store)
    for view in VIEWS.values():
        assert lookup.table(view, IDS) == sample_rows(view)
        assert lookup.table(view, []) == view.schema.empty_table()
    assert lookup.table(USER_GRAPH, ["007", "nobody", "007"], ["followees"]).to_pydict() == {
        "user_id": ["007", "nobody", "007"],
        "followees": [127, None, 127],
    }
    with pytest.raises(KinflowError, match="Did you mean followers"):
        lookup.table(USER_GRAPH, IDS, ["folowers"])


def test_a_scan_gives_each_row_of_its_view_once(filled_home, monkeypatch):
    more = [f"u{n}" for n in range(4500)]
    filled_home.write(USER_ACTIVITY, user_id=more, posts=range(4500))
    scan = redis.Redis.scan

    def repeating(*args):
        cursor, keys = scan(*args)
        return cursor, keys + keys

    monkeypatch.setattr(redis.Redis, "scan", repeating)
    monkeypatch.setattr(lookup_module, "_ROWS_IN_BATCH", 3000)
    lookup = Lookup(filled_home.store)
    batches = list(lookup.scan(USER_ACTIVITY, ["posts"]))
    assert [len(batch) for batch in batches] == [3000, 1506]
    rows = {row["user_id"]: row["posts"] for batch in batches for row in batch.to_pylist()}
    assert [rows[id] for id in more] == list(range(4500))
    for view in VIEWS.values():
        if view != USER_ACTIVITY:
            assert pa.concat_tables(lookup.scan(view)).sort_by(view.entity) == sample_rows(view).sort_by(view.entity)


def test_a_thousand_publishes_leave_the_registry_and_a_lookup_as_they_were(filled_home, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting_steps(*args, **options):
        database = connect(*args, **options)
        database.set_progress_handler(lambda: steps.append(1), 1)
        return database

    def work_done():
        """Commands that Redis has answered, or steps of SQLite's virtual machine."""
        if not (server := filled_home.server):
            return len(steps)
        return server.client.info("commandstats").get("cmdstat_hmget", {}).get("calls", 0)

    def footprint():
        before = work_done()
        found = lookup.columns(USER_GRAPH, ["7"])["followees"]
        work = work_done() - before
        keys = filled_home.server and {key: client.hlen(key) for key in client.scan_iter(_type="hash", count=10_000)}
        return found, (work, keys, registry.read_bytes())

    monkeypatch.setattr(sqlite3, "connect", counting_steps)
    folder, client = filled_home.repository.folder, filled_home.server and filled_home.server.client
    lookup, registry = Lookup(reader_of(folder, lambda: None)), folder / "data/registry.db"
    footprint()  # connects
    _, first = footprint()
    for n in range(1000):
        filled_home.write(USER_GRAPH, WRITTEN_AT + n * 1_000_000, user_id=["7"], followees=[n])
    filled_home.repository.prepare()
    assert first[0] > 0
    assert footprint() == ([999], first)
    filled_home.write(USER_GRAPH, **sample_rows(USER_GRAPH).to_pydict())
