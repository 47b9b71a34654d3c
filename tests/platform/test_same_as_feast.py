"""The client and the server against stock Feast, on the same stored bytes."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from feast import FeatureService
from feast.errors import FeastError
from feast.feature_server import get_app

import kinflow
from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.settings.http import HttpSettings
from kinflow_features.serving.views import USER_GRAPH, USER_PROPAGATION, VIEWS
from kinflow_streams.errors import KinflowError
from support.http import call, in_thread, look_up
from support.stores import IDS, sample_rows

ASKED = [*IDS, "nobody", 7, 2**31, 2**63 - 1, "007", "", 7.0]
FOLLOWERS = ["user_graph:followers"]
TWO_ENTITIES = {"hashtag": ["007", "nobody"], "unused": [1, 2], "user_id": ["7", "7"]}


def references(view):
    return [f"{view.name}:{feature.name}" for feature in view.features]


@pytest.fixture(scope="module")
def feast(filled_home):
    feast = filled_home.feast()
    graph, scores = map(feast.get_feature_view, ("user_graph", "user_propagation"))
    feast.apply(FeatureService(name="ranking", features=[graph[["followees"]], scores]))
    return feast


@pytest.fixture(scope="module")
def servers(filled_home, feast):
    with in_thread(create_app(Home(filled_home.folder), HttpSettings())) as ours, in_thread(get_app(feast)) as theirs:
        yield ours, theirs


def by_name(body):
    """Feast gives a view's features in the order of a set."""
    names = body["metadata"].pop("feature_names")
    return dict(zip(names, body.pop("results"), strict=True)), body


def assert_same_answer(servers, **request):
    ours, theirs = (call(url, "/get-online-features", request) for url in servers)
    assert ours.status == theirs.status == 200
    # As text, so that 1 differs from 1.0 and from true.
    assert json.dumps(by_name(ours.body), sort_keys=True) == json.dumps(by_name(theirs.body), sort_keys=True)


def test_the_server_answers_as_feast_does(servers):
    for view in VIEWS.values():
        assert_same_answer(servers, features=references(view), entities={view.entity: ASKED})
    mixed = ["user_activity:posts", "hashtag_stats:posts", "user_graph:followees", "user_activity:hashtags"]
    assert_same_answer(servers, features=mixed, entities=TWO_ENTITIES, full_feature_names=True)
    assert_same_answer(servers, features=FOLLOWERS, entities={"user_id": [7, 2**31, 2**63 - 1, 2**70]})
    assert_same_answer(servers, features=FOLLOWERS, entities=TWO_ENTITIES, include_feature_view_version_metadata=True)
    assert_same_answer(servers, feature_service="ranking", entities={"user_id": ASKED})
    assert look_up(servers[0], mixed[::2] + mixed[3:]).body["metadata"]["feature_names"][1:] == [
        *("posts", "hashtags", "followees")
    ]


def test_an_all_null_batch_and_numbers_that_json_lacks(filled_home, servers):
    request = {"features": references(USER_PROPAGATION), "entities": {"user_id": ["a", "b", "c"]}}
    female, age = [np.nan, -np.inf, None], [[np.inf, 1], None, [0.5]]
    filled_home.write(USER_PROPAGATION, user_id=["a", "b", "c"], female=female, age=age)
    assert_same_answer(servers, **request)
    filled_home.write(USER_PROPAGATION, user_id=["a", "b", "c"])
    assert_same_answer(servers, **request)
    assert look_up(servers[0], ["user_propagation:age"], ["a", "c"]).body["results"][1]["values"] == [None, None]


def test_the_server_fails_as_feast_does(servers):
    one = {"user_id": ["7"]}
    for request in [
        {"features": ["no_view:followers"], "entities": one},
        {"features": ["user_graph:no_feature"], "entities": one},
        {"features": ["user_activity:posts", "hashtag_stats:posts"], "entities": TWO_ENTITIES},
        {"features": FOLLOWERS * 2, "entities": one, "full_feature_names": True},
        {"feature_service": "no_service", "entities": one},
        {"features": [], "entities": one},
        {"features": FOLLOWERS, "entities": {"hashtag": ["7"]}},
        {"features": FOLLOWERS, "entities": {"user_id": []}},
        {"features": FOLLOWERS, "entities": {"user_id": ["7", None]}},
        {"features": FOLLOWERS, "entities": one | {"hashtag": ["a", "b"]}},
        {"features": FOLLOWERS, "entities": {"user_id": "7"}},
        {"features": FOLLOWERS},
        b"{not json",
    ]:
        ours, theirs = (call(url, "/get-online-features", request) for url in servers)
        assert (ours.status, type(ours.body)) == (theirs.status, type(theirs.body)), request
        assert ours.status != 200
        if isinstance(ours.body, str):
            assert type(FeastError.from_error_detail(ours.body)) is type(FeastError.from_error_detail(theirs.body))
        else:
            assert ours.body["detail"][0].keys() >= {"type", "loc", "msg"}


def test_the_client_answers_as_the_sdk_does(filled_home, feast):
    requests = [(references(view), {view.entity: ASKED}) for view in VIEWS.values()]
    requests.append((["user_activity:posts", "hashtag_stats:posts"], TWO_ENTITIES, True))
    requests.append((FOLLOWERS, [{"user_id": np.int64(7)}, {"user_id": "007"}]))
    with kinflow.Client(filled_home.folder) as client:
        for request in requests:
            ours, theirs = client.get_online_features(*request), feast.get_online_features(*request).to_dict()
            assert ours.to_dict() == ours.to_arrow().to_pydict() == theirs


def test_the_client_takes_whole_views_and_columns_of_ids(filled_home, monkeypatch):
    monkeypatch.setenv("KINFLOW_HOME", str(filled_home.folder))
    get = kinflow.Client().get_online_features
    assert get("user_graph", {"user_id": pa.array(IDS)}).to_arrow() == sample_rows(USER_GRAPH)
    assert get("user_graph", []).to_arrow() == USER_GRAPH.schema.empty_table()
    assert get(FOLLOWERS, {"user_id": np.array([2**31, 7])}).to_df().values.tolist() == [[str(2**31), 128], ["7", 0]]
    written, never = get(FOLLOWERS, {"user_id": [7, 8]}, published_at=True).to_dict()["user_graph__published_at"]
    assert (written.replace(microsecond=0), never) == (datetime(2024, 5, 1, 12, tzinfo=UTC), None)
    for bad in ({"user_id": "ann"}, {"user_id": [None]}, ["ann"], {"user": ["ann"]}):
        with pytest.raises(KinflowError, match="user_id"):
            get(FOLLOWERS, bad)


def test_eight_threads_share_a_client_and_a_server_during_writes(filled_home, servers):
    client, ids = kinflow.Client(filled_home.folder), [f"u{n}" for n in range(300)]

    def write(count):
        filled_home.write(USER_GRAPH, user_id=ids, followers=range(300), followees=[count] * 300)

    def keep_reading(n):
        for _ in range(10):
            found = client.get_online_features("user_graph", {"user_id": ids[n:]}).to_dict()
            assert found["followers"] == look_up(servers[0], ids=ids[n:]).body["results"][1]["values"]
            assert found["followers"] == list(range(n, 300))

    write(count := 0)
    with ThreadPoolExecutor(8) as pool:
        readers = [pool.submit(keep_reading, n) for n in range(8)]
        while not all(reader.done() for reader in readers):
            write(count := count + 1)
    for reader in readers:
        reader.result()
    assert client.get_online_features("user_graph", {"user_id": ["u0"]}).to_dict()["followees"] == [count]
