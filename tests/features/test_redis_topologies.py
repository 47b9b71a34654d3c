"""Redis with TLS, ACL users, Sentinel and Cluster: kinflow's writer and reader, and stock Feast on the same rows."""

import asyncio
import cProfile
import os
import pickle
import pstats
import traceback
from contextlib import ExitStack, suppress

import pyarrow as pa
import pytest
from feast import FeatureStore
from hypothesis import given
from hypothesis import strategies as st
from redis.crc import key_slot

from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.readers import reader_of
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import TEXT, USER, USER_GRAPH, Update
from kinflow_features.stores.entity_key import JoinKey, entity_keys
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_features.stores.redis_slots import slots_of
from kinflow_features.stores.redis_url import RedisAddress
from kinflow_streams.errors import KinflowError
from support.certificates import KEY_PASSWORD
from support.publishing import PublishingPipeline, stored_rows
from support.redis_groups import PASSWORD, READER_MAY, SENTINEL_PASSWORD, WRITER_MAY, RedisCluster, WatchedRedis
from support.servers import RedisServer, wait_until
from support.stored_files import files_holding

IDS = [*map(str, range(600)), "{7}", "a{}b", "}{", "x" * 123 + "}"]  # the last one's length is a brace
FOLLOWS = [{"follower": "fan", "followee": id} for id in IDS]


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


def publishing(folder, url, cleanup):
    pipeline = PublishingPipeline(folder / "feast", FOLLOWS, url)
    cleanup.callback(pipeline.publisher.stop)
    pipeline.publish()
    return pipeline


def key_of(id):
    return entity_keys(JoinKey(USER), [id])[0] + b"kinflow"


def rows(ids, followers=1):
    columns = {USER: ids, "followers": [followers] * len(ids), "followees": [0] * len(ids)}
    return [Update(USER_GRAPH.name, pa.RecordBatch.from_pydict(columns, USER_GRAPH.schema), pa.array([], TEXT))]


def comes_to_hold(pipeline, ids):
    def holds():
        with suppress(StoreUnavailableError):
            return stored_rows(pipeline.repository, USER_GRAPH)[USER].to_list() == sorted([*ids, "fan"])

    wait_until(holds)


def assert_all_read_alike(folder, url, followers):
    """Feast's server reads through its async client."""
    assert Lookup(reader_of(folder / "feast", lambda: url)).columns(USER_GRAPH, IDS)["followers"] == followers
    feast, asked = FeatureStore(repo_path=str(folder / "feast")), (["user_graph:followers"], {USER: IDS})
    assert feast.get_online_features(*asked).to_dict()["followers"] == followers
    assert asyncio.run(feast.get_online_features_async(*asked)).to_dict()["followers"] == followers
    assert not files_holding(folder / "feast", PASSWORD, SENTINEL_PASSWORD, KEY_PASSWORD)


def test_tls_with_a_client_certificate_and_an_acl_user(tmp_path, certificates, cleanup):
    users = [f"user kin on >{PASSWORD} ~* {WRITER_MAY}", f"user app on >{PASSWORD} ~* {READER_MAY}"]
    cleanup.callback((server := RedisServer(tmp_path, "admin", *users, tls=certificates)).stop)
    url = server.url.replace(":admin@", f"kin:{PASSWORD}@").replace("?", "/3?")
    pipeline = publishing(tmp_path, url, cleanup)
    assert_all_read_alike(tmp_path, url, [1] * len(IDS))

    reader = Repository(tmp_path / "app", "kinflow", url.replace("kin:", "app:")).open_store()
    assert sum(map(len, Lookup(reader).scan(USER_GRAPH))) == len(IDS) + 1

    in_another_process = pickle.dumps(pipeline.repository)
    del os.environ["KINFLOW_REDIS_PASSWORD"]
    assert pickle.loads(in_another_process).open_store().read_marker()

    for wrong, cause in [
        (url.replace(PASSWORD, "wrong-secret"), "invalid username-password"),
        (url.replace("ca.pem", "other-ca.pem"), "certificate verify failed"),
        (url.replace("127.0.0.1", "localhost"), "mismatch"),
        (url.replace(KEY_PASSWORD, "wrong-secret"), "PEM"),
        (url.replace("kin:", "app:"), "NOPERM"),
    ]:
        with pytest.raises(StoreUnavailableError, match=cause) as refusal:
            Repository(tmp_path / "other", "kinflow", wrong).open_store().write(rows(IDS), 0, b"")
        shown = "".join(traceback.format_exception(refusal.value))
        assert not [secret for secret in ("wrong-secret", PASSWORD, KEY_PASSWORD) if secret in shown]


def test_replies_are_read_in_bulk_and_one_error_among_them_is_noticed(tmp_path, redis_server):
    store, ids = Repository(tmp_path, "kinflow", redis_server.url).open_store(), list(map(str, range(40_000)))
    redis_server.client.set(key_of("25000"), "not a hash")
    with pytest.raises(StoreUnavailableError, match="WRONGTYPE"):
        store.write(rows(ids), 0, b"1")
    redis_server.client.delete(key_of("25000"))
    with cProfile.Profile() as profile:
        assert store.write(rows(ids, 2), 0, b"2") == b"1"
    assert pstats.Stats(profile).total_calls < len(ids) / 4
    assert set(Lookup(store).columns(USER_GRAPH, ids)["followers"]) == {2}


def test_a_cluster(tmp_path, certificates, cleanup):
    cleanup.callback((cluster := RedisCluster(tmp_path, certificates)).stop)
    pipeline = publishing(tmp_path, cluster.url, cleanup)
    assert_all_read_alike(tmp_path, cluster.url, [1] * len(IDS))
    for server in cluster.masters:  # the loss of any one node's rows is noticed, with no new event
        assert list(server.client.scan_iter(_type="hash"))
        server.client.flushall()
        comes_to_hold(pipeline, IDS)

    cluster.servers[1].client.save()
    gone = next(id for id in IDS if 8000 < key_slot(key_of(id)) < 16000)
    pipeline.publish([{"type": "erase", "user": gone}])
    cluster.servers[1].stop()
    cluster.servers[1].start()  # from the dump, which has the erased user
    comes_to_hold(pipeline, set(IDS) - {gone})

    cluster.fail_over(2)
    added = next(id for id in map(str, range(1000, 9999)) if key_slot(key_of(id)) > 16200)
    pipeline.publish([{"follower": "fan", "followee": added}])
    comes_to_hold(pipeline, {*IDS, added} - {gone})
    pipeline.publisher.stop()

    store, moving = pipeline.store, next(id for id in IDS if 256 < key_slot(key_of(id)) < 8000)
    store.write([], 0, b"0", "test")
    for n, move in enumerate([cluster.begin_moving, cluster.end_moving]):
        for slot in (key_slot(key_of(moving)), 256):  # a row's, and a marker's
            move(slot, 0, 1)
        assert store.write(rows(IDS, n + 5), 0, b"%d" % (n + 1), "test") == b"%d" % n
        assert Lookup(store).columns(USER_GRAPH, IDS)["followers"] == [n + 5] * len(IDS)
        assert len(stored_rows(pipeline.repository, USER_GRAPH)) == len(IDS) + 2

    with pytest.raises(StoreUnavailableError, match=r"redis\+cluster://"):
        Repository(tmp_path / "other", "other", cluster.servers[0].url).open_store().write(rows(IDS), 0, b"")


@pytest.mark.parametrize("has_tls", [False, True], ids=["password", "tls"])
def test_sentinel_with_a_failover_that_loses_writes(tmp_path, certificates, cleanup, monkeypatch, has_tls):
    monkeypatch.setenv("SSL_CERT_FILE", certificates.ca)  # for stock Feast's connection to the Sentinel
    cleanup.callback((watched := WatchedRedis(tmp_path, certificates if has_tls else None)).stop)
    pipeline = publishing(tmp_path, watched.url, cleanup)
    assert_all_read_alike(tmp_path, watched.url, [1] * len(IDS))

    watched.replica.client.config_set("masterauth", "wrong")
    watched.master.client.client_kill_filter(_type="slave")
    pipeline.publish([{"type": "erase", "user": IDS[0]}])  # the replica does not hear of this
    watched.fail_over()
    watched.master.stop()
    comes_to_hold(pipeline, IDS[1:])
    assert_all_read_alike(tmp_path, watched.url, [None] + [1] * (len(IDS) - 1))

    watched.sentinel.stop()  # the master is still known
    pipeline.publish([{"type": "erase", "user": IDS[1]}])
    assert Lookup(pipeline.store).columns(USER_GRAPH, IDS[:3])["followers"] == [None, None, 1]
    assert len([id for ids in pipeline.store.ids(USER) for id in ids]) == len(IDS) - 1


@given(st.lists(st.lists(st.sampled_from(b"{}ab\0\xff"), max_size=8).map(bytes), min_size=1))
def test_the_writer_puts_keys_in_the_slots_where_clients_look(keys):
    assert slots_of(pa.array(keys, pa.large_binary())).tolist() == list(map(key_slot, keys))


def test_the_repository_of_an_earlier_release_names_the_same_store():
    online = RedisAddress.from_url("rediss://me:secret@h:7/2?ssl_ca_certs=/ca.pem").for_feast()
    options = 'db=2,ssl=true,ssl_ca_certs="/ca.pem",username="me",password="${KINFLOW_REDIS_PASSWORD}"'
    assert online == {"type": "redis", "connection_string": f"h:7,{options}"}


@pytest.mark.parametrize(
    "url",
    [
        "redis://:secret@a,b",
        "redis://:secret@h?ssl=true",
        "redis://:secret@h?ssl_ca_certs=/ca.pem",
        "redis+sentinel://:secret@h",
        "redis+cluster://:secret@h/1",
        "rediss+cluster://h?ssl_password=secret",
        "rediss+sentinel://h/m?sentinel_password=secret",
        "redis://me:12/secret@h",
    ],
)
def test_a_url_that_would_not_do_what_it_says_is_refused(url):
    with pytest.raises(KinflowError) as refusal:
        RedisAddress.from_url(url)
    assert "secret" not in str(refusal.value)
