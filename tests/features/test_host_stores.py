"""Every kind of online store in a user's repository, against Feast's own writer and reader."""

import sqlite3
import struct
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from feast.infra.key_encoding_utils import serialize_entity_key
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value
from feast.type_map import python_values_to_proto_values
from hypothesis import example, given
from hypothesis import strategies as st

from kinflow_features.serving.definitions import named_definitions
from kinflow_features.serving.definitions_module import module_text
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.readers import reader_of
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import TEXT, USER, USER_ACTIVITY, USER_GRAPH, VIEWS, Update
from kinflow_features.stores import encoding
from kinflow_features.stores.entity_key import JoinKey, entity_ids, entity_keys
from kinflow_features.stores.reader import Selection, StoreUnavailableError
from support.hosts import UsersRepository
from support.postgres import PASSWORD, UNKNOWN_STORE, postgres  # noqa: F401
from support.servers import RedisServer
from support.stores import IDS, WRITTEN_AT, sample_rows

NONE = pa.array([], TEXT)
NUMBERS = [int(id) for id in IDS if id.isdigit() and id != "007"]
ODD_IDS = ["7", "007", "+7", " 7", "7\n", "7.0", "7e0", "٧", "-0", "0", "-7", "", "alice", str(2**63), str(-(2**63))]


def rows(view):
    return sample_rows(view).to_batches()[0]


class Guest:
    def __init__(self, kind, folder, request):
        self.kind, self.server = kind, None
        if kind == "sqlite":
            online = {"path": "data/theirs.db"}
        elif kind == "redis":
            self.server = RedisServer(folder, password="plain")
            request.addfinalizer(self.server.stop)
            online = {"type": "redis", "connection_string": f"{self.server.address},db=0,password=plain"}
        else:
            self.server = request.getfixturevalue("postgres")
            online = self.server.for_feast(kind, "postgres" if kind == "postgres" else UNKNOWN_STORE)
        self.theirs, self.folder = UsersRepository(folder / "theirs", online), folder / "home/feast"
        new = self.repository()
        text = module_text(named_definitions(VIEWS, new.host.naming, new.history))
        (self.theirs.folder / "kf_views.py").write_text(text)
        self.theirs.apply()
        self.theirs.feast().write_to_online_store("user_graph", self.theirs.plans)
        self.registry, self.store = self.theirs.registry(), new.open_store()
        request.addfinalizer(self.store.close)
        new.prepare()

    def repository(self):
        return Repository(self.folder, "kinflow", None, link=self.theirs.link)

    def fill(self):
        self.store.write([Update(name, rows(view), NONE) for name, view in VIEWS.items()], WRITTEN_AT, b"")

    def remove(self, views, ids):
        self.store.write([Update(view.name, rows(view)[:0], pa.array(ids, TEXT)) for view in views], WRITTEN_AT, b"")

    def stored_bytes(self):
        if self.kind == "redis":
            return {key: self.server.client.hgetall(key) for key in self.server.client.scan_iter(_type="hash")}
        query = "SELECT entity_key, feature_name, value{} FROM {}shop_kf_{} ORDER BY 1, 2"
        if self.kind == "sqlite":
            database = sqlite3.connect(self.theirs.folder / "data/theirs.db")
            return {view: database.execute(query.format(", event_ts", "", view)).fetchall() for view in VIEWS}
        return {view: self.server.run(query.format("", f'"{self.kind}".', view)) for view in VIEWS}


@pytest.fixture(scope="module", params=["sqlite", "redis", "postgres", "unknown"])
def shared_guest(request, tmp_path_factory):
    return Guest(request.param, tmp_path_factory.mktemp(request.param), request)


@pytest.fixture
def guest(shared_guest):
    shared_guest.fill()
    yield shared_guest
    assert shared_guest.theirs.registry() == shared_guest.registry
    assert shared_guest.theirs.get("user_graph:plan", 7, 8, 99) == [1, 2, 3]


@given(st.lists(st.text("0123456789-+ ", max_size=21) | st.integers(-(2**64), 2**64).map(str) | st.text(), unique=True))
@example(ODD_IDS)
def test_under_an_int64_key_every_id_keeps_a_key_of_its_own(ids):
    key = JoinKey("member_id", is_numeric=True)
    keys = entity_keys(key, ids)
    assert encoding.entity_keys(key, pa.array(ids, TEXT)).to_pylist() == keys
    assert entity_ids(key, keys) == ids
    for id, stored in zip(ids, keys, strict=True):
        is_number = (
            id.isascii() and id.removeprefix("-").isdigit() and str(int(id)) == id and -(2**63) <= int(id) < 2**63
        )
        value = Value(int64_val=int(id)) if is_number else Value(string_val=id)
        assert stored == serialize_entity_key(EntityKey(join_keys=[key.name], entity_values=[value]))


def test_stock_feast_reads_the_numbers_and_kinflow_reads_every_id(guest):
    feast, lookup = guest.theirs.feast(), Lookup(reader_of(guest.folder, lambda: None))
    for view in VIEWS.values():
        expected = sample_rows(view)
        assert lookup.table(view, IDS) == expected
        assert pa.concat_tables(lookup.scan(view)).sort_by(view.entity) == expected.sort_by(view.entity)
        asked = {"member_id": NUMBERS} if view.entity == USER else {view.entity: IDS}
        found = feast.get_online_features([f"kf_{view.name}:{name}" for name in view.types], asked).to_dict()
        wanted = lookup.columns(view, list(map(str, *asked.values())))
        assert {name: found[name] for name in view.types} == wanted
    service = feast.get_feature_service("kf_user_engagement")
    assert feast.get_online_features(service, {"member_id": [2**31, 8]}).to_dict()["followers"] == [128, None]
    (stored,) = lookup.stored([Selection(USER_GRAPH, ("followers",))], ["7"], stamped=True)
    if guest.kind != "unknown":  # Feast shifts the time by the server's zone
        assert lookup.reader.time_of(stored.stamps[0]).timestamp() == pytest.approx(WRITTEN_AT / 1e6, abs=1)
    lookup.reader.close()


def test_the_bytes_are_those_that_feast_writes(guest):
    ours, feast = guest.stored_bytes(), guest.theirs.feast()
    guest.remove(VIEWS.values(), IDS)
    assert guest.stored_bytes() != ours
    at = datetime.fromtimestamp(WRITTEN_AT / 1e6 + (guest.kind == "unknown"), UTC)
    for view in VIEWS.values():
        table = feast.get_feature_view(f"kf_{view.name}")
        types, batch = {field.name: field.dtype.to_value_type() for field in table.features}, []
        for row in sample_rows(view).to_pylist():
            id = row.pop(view.entity)
            is_number = view.entity == USER and id in map(str, NUMBERS)
            value = Value(int64_val=int(id)) if is_number else Value(string_val=id)
            values = {name: python_values_to_proto_values([each], types[name])[0] for name, each in row.items()}
            batch.append((EntityKey(join_keys=table.join_keys, entity_values=[value]), values, at, None))
        feast.provider.online_write_batch(feast.config, table, batch, None)
    assert guest.stored_bytes() == ours
    guest.store.write([], WRITTEN_AT + 86_400_000_000, b"")  # later than those rows, in any time zone


def test_nulls_replace_values_even_after_the_clock_is_set_back(guest):
    nulls = pa.RecordBatch.from_pylist([{USER: "7"}], USER_GRAPH.schema)
    guest.store.write([Update(USER_GRAPH.name, nulls, NONE)], WRITTEN_AT - 10**9, b"", "0")
    assert guest.theirs.get("kf_user_graph:followers", 7, 2**31) == [None, 128]
    guest.store.write([], WRITTEN_AT + 2 * 86_400_000_000, b"")


def test_a_removal_takes_the_id_where_the_store_can_and_never_adds_one(guest):
    guest.remove([USER_GRAPH], ["7", "007", "8", "never stored"])
    guest.store.scrub()
    assert Lookup(guest.store).columns(USER_GRAPH, ["7", "007", str(2**31)])["followers"] == [None, None, 128]
    assert Lookup(guest.store).table(USER_ACTIVITY, IDS) == sample_rows(USER_ACTIVITY)
    assert {id for rows in Lookup(guest.store).scan(USER_GRAPH) for id in rows[USER].to_pylist()} == set(IDS[2:])
    assert "never stored" not in repr(guest.stored_bytes())
    if guest.kind != "redis":
        keys = {row[0] for row in guest.stored_bytes()["user_graph"]}
        assert any(key.endswith(struct.pack("<q", 7)) for key in keys) == (guest.kind == "unknown")


def test_lost_rows_are_noticed(guest):
    store = guest.store
    assert [store.write([], 0, marker) for marker in (b"\xff1", b"2")][1] == b"\xff1"
    if guest.kind == "sqlite":
        sqlite3.connect(guest.theirs.folder / "data/theirs.db").execute("DROP TABLE shop_kf_user_graph")
    elif guest.kind == "postgres":
        guest.server.run("DROP TABLE postgres.shop_kf_user_graph")
    elif guest.kind == "redis":
        guest.server.client.delete("kinflow:marker:shop/kf_:")
    else:
        before = guest.repository().edition
        (guest.folder / "data/ids.db").unlink()
        assert guest.repository().edition != before
        guest.server.run('TRUNCATE "unknown".shop_kf_markers')
    if guest.kind in ("sqlite", "postgres"):
        with pytest.raises(StoreUnavailableError, match="shop_kf_user_graph") as failure:
            guest.fill()
        assert "delete" not in str(failure.value)
    assert store.read_marker() is None
    guest.fill()
    assert guest.theirs.get("kf_user_graph:followers", 2**31) == [128]


def test_a_restarted_server_is_found_again_and_its_password_stays_out_of_the_home(guest):
    if guest.kind == "postgres":
        guest.server.stop()
        for _ in range(2):  # on the old connection, then on a new one
            with pytest.raises(StoreUnavailableError) as failure:
                guest.store.read_marker()
            assert PASSWORD not in str(failure.value)
        guest.server.start()
    assert guest.store.read_marker() == b""
    stored = b"".join(file.read_bytes() for file in guest.folder.rglob("*") if file.is_file())
    assert PASSWORD.encode() not in stored and b"password" not in stored
