"""Who may use the HTTP server, and how it starts and ends."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest
from fastapi.openapi.models import OpenAPI

from kinflow.api.app import create_app
from kinflow.api.background import serving_http
from kinflow.home import Home
from kinflow.settings.http import HttpSettings
from kinflow_features.serving.views import HASHTAG_CHARTS, HASHTAG_STATS, USER_GRAPH
from kinflow_streams.errors import KinflowError
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.registry import HASHTAGS, Registry
from support.homes import ScratchHome
from support.http import call, in_thread, look_up
from support.servers import wait_until
from support.stores import FilledHome

FULL, GRAPH_ONLY, TAGS_ONLY = "full-0123456789abcdef", "graph-0123456789abcdef", "tags-0123456789abcdef"
WRITER = "write-0123456789abcdef"
TOKENS = {
    "read_token": FULL,
    "view_tokens": [{"token": GRAPH_ONLY, "views": ["user_graph"]}, {"token": TAGS_ONLY, "views": ["hashtag_stats"]}],
}


@pytest.fixture(scope="module")
def small_home(tmp_path_factory):
    home = FilledHome(tmp_path_factory.mktemp("served") / "home")
    home.write(USER_GRAPH, user_id=["7"], followers=[3])
    related = {"related": [["sea"], ["sun"]], "related_posts": [[4], [4]]}
    home.write(HASHTAG_STATS, hashtag=["sun", "sea"], posts=[5, 6], authors=[3, 3], **related)
    home.write(HASHTAG_CHARTS, hashtag_chart=["trending"], tags=[["sea", "sun"]], scores=[[3, 2]])
    return home


@pytest.fixture(scope="module")
def url(small_home):
    with in_thread(create_app(Home(small_home.folder), HttpSettings(max_ids=3))) as url:
        yield url


def test_routes_answer_as_the_commands_do(small_home, url):
    suggested = small_home.json("tags", "recommend", "#Sun")
    assert [each["tag"] for each in suggested] == ["sea"]
    assert (
        call(url, "/tags/recommend?tags=%23Sun") == call(url, "/tags/recommend", {"tags": ["#Sun"]}) == (200, suggested)
    )
    assert call(url, "/tags/trending?top=1") == (200, [{"tag": "sea", "score": 3}])
    assert call(url, "/status") == (200, small_home.json("status"))
    assert call(url, "/tags/similar?tags=sun") == (
        400,
        {"detail": "There are no tag vectors yet. Run `kinflow train hashtags`."},
    )
    assert call(url, "/tags/trending?top=0").status == call(url, "/tags/recommend", b'{"top": NaN}').status == 422
    described = call(url, "/openapi.json").body
    assert {"/get-online-features", "/events", "/tags/distance"} < described["paths"].keys()
    assert OpenAPI.model_validate(described).security
    assert set(re.findall(r'"#/[^"]*/(\w+)"', json.dumps(described))) <= described["components"]["schemas"].keys()
    assert call(url, "/docs").status == call(url, "/redoc").status == 404


def test_vector_routes_answer_as_the_commands_do(small_home, tmp_path):
    home = ScratchHome(shutil.copytree(small_home.folder, tmp_path / "home"))
    files, registry = tmp_path / "model", Registry(home.folder / "models")
    files.mkdir()
    vectors = np.array([[1, 0], [1, 1], [-1, 2]], np.float32)
    TagVectors(["sea", "sky", "sun"], np.arange(3), np.array([6, 3, 5]), vectors).save(files)
    registry.promote(HASHTAGS, registry.add(HASHTAGS, "default", 0, {}, files).version)
    with in_thread(create_app(Home(home.folder), HttpSettings())) as url:
        for route, arguments in {
            "similar?tags=sky": ["similar", "sky"],
            "similarity?first=sea&second=sun": ["similarity", "sea", "sun"],
            "analogy?tag=sky&minus=sea&plus=sky": ["analogy", "sky", "sea", "sky"],
            "distance?first=sea&first=sky&second=sun": ["distance", "sea sky", "sun"],
        }.items():
            assert (printed := home.json("tags", *arguments))
            assert call(url, f"/tags/{route}") == (200, printed)
        groups = call(url, "/tags/cluster", {"tags": ["sea", "sky", "sun"], "groups": 2}).body
        assert sorted(map(sorted, groups)) == [["sea", "sky"], ["sun"]]


def test_web_pages_are_turned_away(url):
    for headers in (
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.com", "Origin": "http://example.com"},
        {"Host": "127.0.0.1.example.com"},
        {"Sec_Fetch_Site": "cross-site"},
    ):
        assert look_up(url, **headers).status == call(url, "/status", **headers).status == 403
        assert call(url, "/events", {"follower": "a", "followee": "b"}, **headers).status == 403
    for headers in ({"Origin": url}, {"Host": "localhost:80"}, {"Host": "[::1]:80"}, {"Sec_Fetch_Site": "none"}):
        assert look_up(url, **headers).status == 200


def test_requests_are_limited(url):
    assert [look_up(url, ids=["7"] * count).status for count in (3, 4)] == [200, 413]
    assert call(url, "/get-online-features", b"", Content_Length=str(2**20 + 1)).status == 413
    assert call(url, "/tags/recommend", b"", Content_Length=str(2**20 + 1)).status == 413
    assert call(url, "/get-online-features", iter([b" " * 2**20, b"{}"])).status == 413
    assert call(url, "/get-online-features", b'{"entities":{"a":' + b"[" * 100_000).status == 422


def test_a_token_reads_only_its_views(small_home):
    with in_thread(create_app(Home(small_home.folder), HttpSettings(**TOKENS))) as url:

        def statuses(token):
            headers = {"Authorization": f"Bearer {token}", "Host": "features.internal"}
            lookups = (
                look_up(url, names, **headers) for names in (["user_graph"], ["user_graph", "user_activity:posts"])
            )
            paths = ("/tags/recommend", "/tags/recommend?user=7", "/status", "/health")
            return [answer.status for answer in (*lookups, *(call(url, path, **headers) for path in paths))]

        assert statuses(FULL) == [200, 200, 200, 200, 200, 200]
        assert statuses(GRAPH_ONLY) == [200, 403, 403, 403, 403, 200]
        assert statuses(TAGS_ONLY) == [403, 403, 200, 403, 403, 200]
        assert statuses(FULL[:-1]) == statuses("") == [401, 401, 401, 401, 401, 200]


def test_reading_and_writing_need_different_tokens(small_home):
    def statuses(token, **settings):
        """A write that is let in finds no pipeline."""
        with in_thread(create_app(Home(small_home.folder), HttpSettings(**settings))) as url:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            answers = [call(url, "/events", {"user": "a"}, **headers), look_up(url, **headers)]
            answers += [call(url, path, **headers) for path in ("/tags/trending", "/any/route", "/openapi.json")]
            return [answer.status for answer in answers]

    assert statuses(None) == [503, 200, 200, 404, 200]
    assert statuses(WRITER, write_token=WRITER, **TOKENS) == [503, 403, 403, 403, 200]
    assert statuses(FULL, write_token=WRITER, **TOKENS) == statuses(FULL, **TOKENS) == [403, 200, 200, 404, 200]
    assert statuses(GRAPH_ONLY, **TOKENS) == [403, 200, 403, 404, 200]
    assert statuses(None, read_token=FULL) == statuses(None, write_token=WRITER) == [401] * 5
    with pytest.raises(KinflowError, match="twice"):
        statuses(FULL, read_token=FULL, write_token=FULL)


def test_unsafe_settings_are_refused_before_listening(small_home, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    for host in ("0.0.0.0", "::", "", "features.internal"):
        with pytest.raises(KinflowError, match="READ_TOKEN"):
            small_home.run("serve", "--host", host)
    monkeypatch.setenv("KINFLOW_HTTP__READ_TOKEN", "hunter2")
    with pytest.raises(KinflowError, match="16 to 512") as refusal:
        small_home.run("serve")
    assert "hunter2" not in str(refusal.value)


def test_it_outlasts_an_empty_home_a_change_of_store_and_an_outage(tmp_path, small_home, redis_server):
    with in_thread(create_app(Home(tmp_path / "home"), HttpSettings())) as url:
        assert look_up(url).status == 503
        shutil.copytree(small_home.folder, tmp_path / "home")
        assert look_up(url).body["results"][1]["values"] == [3]
        moved = FilledHome(tmp_path / "home", redis_server)
        moved.write(USER_GRAPH, user_id=["7"], followers=[4])
        assert look_up(url).body["results"][1]["values"] == [4]
        redis_server.stop()
        assert (look_up(url).status, call(url, "/health").status) == (503, 200)
        redis_server.start()
        assert look_up(url).status == 200


def test_the_serve_command(small_home, monkeypatch):
    monkeypatch.setenv("KINFLOW_HTTP__READ_TOKEN", FULL)
    with small_home.spawned("serve", "--port", "0", "--json", stderr=subprocess.PIPE) as server:
        url = json.loads(server.stdout.readline())["url"]
        assert url.startswith("http://127.0.0.1:")
        assert look_up(url, Authorization=f"Bearer {FULL}").body["results"][1]["values"] == [3]
        port = int(url.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port), 60) as endless:
            endless.sendall(b"GET /health HTTP/1.1\r\nLong: " + b"a" * 70_000)
            assert endless.recv(12) == b"HTTP/1.1 400"
        with pytest.raises(KinflowError, match="another host or port"):
            small_home.run("serve", "--port", port)
        server.terminate()
        assert FULL not in "".join(server.communicate())


def test_a_taken_port_does_not_stop_the_caller(small_home):
    home = Home(small_home.folder)
    with closing(socket.create_server(("127.0.0.1", 0))) as other:
        port = other.getsockname()[1]
        with serving_http(home, HttpSettings(port=port)) as url:
            assert url is None
        by_default = HttpSettings.model_construct(set(), port=port)
        before = set(psutil.Process().children())
        with serving_http(home, by_default) as url:
            assert url and not url.endswith(f":{port}")
            (child,) = wait_until(lambda: set(psutil.Process().children()) - before)
            home.create()
            (home.inbox / "1-killed.request").write_text("posted text")
        assert not child.is_running()
        assert not list(home.inbox.iterdir())


def test_the_child_is_replaced_and_dies_with_a_killed_parent(small_home):
    program = f"""
from pathlib import Path
from kinflow.api.background import Home, HttpSettings, serving_http
with serving_http(Home(Path({str(small_home.folder)!r})), HttpSettings(port=0, read_token={FULL!r})) as url:
    print(url, flush=True)
    input()
"""
    with psutil.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        url = parent.stdout.readline().decode().strip()
        wait_until(parent.children)[0].kill()
        assert [look_up(url, Authorization=f"Bearer {token}").status for token in (FULL, "")] == [200, 401]
        (child,) = parent.children()
        parent.kill()
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
