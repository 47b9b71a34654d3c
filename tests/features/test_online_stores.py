"""The bulk writers against Feast's own writer and reader."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from feast import FeatureStore
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value
from feast.type_map import python_values_to_proto_values

from kinflow_features.serving import views
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.readers import reader_of
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import VIEWS, Update
from kinflow_streams.errors import KinflowError
from support.servers import RedisServer
from support.stores import WRITTEN_AT, sample_rows

IDS = ["7", "007", str(2**31), str(2**63 - 1), "é" * 200 + "\r\n*", "nulls"]  # one's length takes two bytes


def sample(view):
    return sample_rows(view).drop_columns(view.entity).to_pydict()


def update(view, removed=()):
    rows = pa.RecordBatch.from_pydict({view.entity: IDS, **sample(view)}, view.schema)
    return Update(view.name, rows[:0] if removed else rows, pa.array(removed, views.TEXT))


def read(feast, view, ids=IDS):
    found = feast.get_online_features([f"{view.name}:{f.name}" for f in view.features], {view.entity: ids}).to_dict()
    return {feature.name: found[feature.name] for feature in view.features}


class Served:
    def __init__(self, folder, server):
        self.server, self.repository = server, Repository(folder, "kinflow", server and server.url)
        self.store = self.repository.open_store()
        self.repository.prepare()
        self.feast = FeatureStore(repo_path=str(folder))
        self.store.write([update(view) for view in VIEWS.values()], WRITTEN_AT, b"")

    def stored_bytes(self):
        if self.server:
            return {key: self.server.client.hgetall(key) for key in self.server.client.scan_iter(_type="hash")}
        database = sqlite3.connect(self.repository.folder / "data/online.db")
        query = "SELECT entity_key, feature_name, value, event_ts FROM kinflow_{} ORDER BY 1, 2"
        return {view: database.execute(query.format(view)).fetchall() for view in VIEWS}


@pytest.fixture(params=["sqlite", "redis"])
def served(request, tmp_path):
    server = request.getfixturevalue("redis_server") if request.param == "redis" else None
    return Served(tmp_path / "feast", server)


def test_stock_feast_and_our_reader_read_what_was_written(served):
    lookup = Lookup(reader_of(served.repository.folder, lambda: None))
    for view in VIEWS.values():
        assert read(served.feast, view) == lookup.columns(view, IDS) == sample(view)
        assert read(served.feast, view, ["nobody"]) == lookup.columns(view, ["nobody"])


def test_each_write_replaces_the_marker(served):
    assert [served.store.write([], 0, marker) for marker in (b"1", b"2")][1] == b"1"
    assert served.store.read_marker() == b"2"


def test_a_deleted_database_is_noticed_and_a_damaged_one_is_named(tmp_path):
    store, database = Repository(tmp_path, "kinflow", None).open_store(), tmp_path / "data/online.db"
    store.write([], 0, b"1")
    for file in database.parent.iterdir():
        file.unlink()
    assert store.write([], 0, b"2") is None
    store.close()
    database.write_text("not a database" * 100)
    with pytest.raises(KinflowError, match="delete it"):
        Repository(tmp_path, "kinflow", None).open_store().read_marker()


def test_the_bytes_are_those_that_feast_writes(served):
    ours = served.stored_bytes()
    served.store.write([update(view, removed=IDS) for view in VIEWS.values()], 0, b"")
    assert not any(served.stored_bytes().values())
    for view in VIEWS.values():
        feature_view = served.feast.get_feature_view(view.name)
        types = {field.name: field.dtype.to_value_type() for field in feature_view.features}
        rows = [
            (
                EntityKey(join_keys=[view.entity], entity_values=[Value(string_val=id)]),
                {
                    name: python_values_to_proto_values([values[n]], types[name])[0]
                    for name, values in sample(view).items()
                },
                datetime.fromtimestamp(WRITTEN_AT / 1e6, UTC),
                None,
            )
            for n, id in enumerate(IDS)
        ]
        served.feast.provider.online_write_batch(served.feast.config, feature_view, rows, None)
    assert ours == served.stored_bytes()


def test_removing_a_row_leaves_other_views_and_ids(served):
    served.store.write([update(views.USER_GRAPH, removed=["7"])], 0, b"")
    assert read(served.feast, views.USER_GRAPH, ["7", "007"])["followers"] == [None, 127]
    assert read(served.feast, views.USER_ACTIVITY) == sample(views.USER_ACTIVITY)
    assert {id for ids in served.store.ids(views.USER) for id in ids} == set(IDS)


def test_readers_are_not_disturbed_by_writes(served):
    def keep_reading(_):
        feast = FeatureStore(repo_path=str(served.repository.folder))
        return all(read(feast, views.USER_GRAPH) == sample(views.USER_GRAPH) for _ in range(20))

    with ThreadPoolExecutor(8) as pool:
        readers = [pool.submit(keep_reading, n) for n in range(8)]
        while not all(reader.done() for reader in readers):
            served.store.write([update(views.USER_GRAPH)], 1_000_000, b"")
    assert all(reader.result() for reader in readers)


def test_the_registry_is_left_alone_while_nothing_changes(served):
    registry = served.repository.folder / "data/registry.db"
    before = registry.read_bytes()
    served.repository.prepare()
    assert registry.read_bytes() == before


def test_a_password_works_and_stays_out_of_the_repository(tmp_path):
    server = RedisServer(tmp_path, password="1e5=p$x")
    try:
        served = Served(tmp_path / "feast", server)
        assert read(served.feast, views.USER_GRAPH) == sample(views.USER_GRAPH)
        assert Lookup(reader_of(tmp_path / "feast", lambda: None)).columns(views.USER_GRAPH, IDS) == sample(
            views.USER_GRAPH
        )
    finally:
        server.stop()
    assert not any(b"1e5=p" in file.read_bytes() for file in (tmp_path / "feast").rglob("*") if file.is_file())


@pytest.mark.parametrize("url", ["redis://:sec,ret@127.0.0.1", "127.0.0.1:6379,password=secret", "redis://:sec/ret@h"])
def test_a_url_that_feast_would_mangle_is_refused_without_showing_it(tmp_path, url):
    with pytest.raises(KinflowError) as refusal:
        Repository(tmp_path, "kinflow", url)
    assert "sec" not in str(refusal.value)
