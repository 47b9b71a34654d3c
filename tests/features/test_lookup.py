"""Tables and scans of the online store."""

import pyarrow as pa
import pytest
import redis

from kinflow_features.serving import lookup as lookup_module
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.views import USER_ACTIVITY, USER_GRAPH, VIEWS
from kinflow_streams.errors import KinflowError
from support.stores import IDS, sample_rows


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
