"""`POST /events` and `Client.send_events`, with a server that shares only the home with the pipeline."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from ray.exceptions import RayActorError

import kinflow
from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.inbox import Inbox
from kinflow.pipeline.owner import owning
from kinflow.pipeline.plan import Plan
from kinflow.posting import MAX_POST_BYTES, MAX_POST_EVENTS
from kinflow.settings import Settings
from kinflow.settings.http import HttpSettings
from kinflow_streams import clock
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.locks import try_lock
from support.homes import ScratchHome
from support.http import call, in_thread, retry_after
from support.servers import wait_until
from support.sources import stored_events
from support.stored_files import files_holding

FOLLOW = {"follower": "a", "followee": "b"}


class Running:
    """The pipeline moves only within `serving`."""

    def __init__(self, home, owner, url):
        self.home, self.owner, self.url = home, owner, url

    def serving(self, work):
        outcome = in_background(work)
        while not outcome.done():
            self.owner.step()
        return outcome.result()

    def post(self, body, **headers):
        return self.serving(lambda: call(self.url, "/events", body, **headers))

    def comes_to_serve(self, feature, user, value):
        def serves():
            with kinflow.Client(self.home.folder) as client:
                return client.get_online_features([feature], {"user_id": [user]}).to_dict()[feature.split(":")[1]]

        self.serving(lambda: wait_until(lambda: serves() == [value]))

    @property
    def journal(self):
        return Journal(self.home.journal)


@pytest.fixture(scope="module")
def running(tmp_path_factory, shared_ray):
    (home := Home(tmp_path_factory.mktemp("posted") / "home")).create()
    plan = Plan(home, Settings(shards=1, redis="none", gender_codes={"1": "female"}))
    app = create_app(home, HttpSettings(commit_timeout_seconds=600))
    with try_lock(home.run_lock), owning(plan, try_lock(home.writer_lock)) as owner, in_thread(app) as url:
        owner.step()
        yield Running(home, owner, url)


def like(author, **fields):
    """Without an id or a time, nothing in it tells a retry from a second like."""
    return {"type": "like", "user": "fan", "author": author, **fields}


def accepted(count, repeated=False):
    return 200, {"accepted": count, "rejected": 0, "rejects": [], "repeated": repeated}


def test_an_object_an_array_and_lines_are_in_the_journal_when_it_answers(running):
    before, one = clock.now(), json.dumps(like("forms"))
    bodies = {
        json.dumps(like("forms"), indent=1): 1,
        f"[{one},\n{one}]": 2,
        f"\ufeff{one}\r\n\n{one}\n{one}\n": 3,
        "[]": 0,
    }
    for body, count in bodies.items():
        events = running.journal.progress.events
        assert running.post(body.encode()) == accepted(count)
        assert running.journal.progress.events == events + count
    assert running.post(like("forms", ts="2024-05-01")) == accepted(1)
    *undated, dated = stored_events(running.journal).filter(other="forms")["ts"]
    assert before <= min(undated) <= max(undated) <= clock.now()
    assert dated == datetime(2024, 5, 1, tzinfo=UTC).timestamp() * clock.SECOND
    running.comes_to_serve("user_activity:likes_received", "forms", 7)
    assert not list(running.home.inbox.iterdir())


def test_a_bad_event_is_named_and_kept_and_the_others_count(running):
    lines = [b"{", json.dumps({"user": "coded", "gender": 1}).encode(), b'{"type": "follow"}', b'{"text": "\xff"}']
    status, body = running.post(b"\n".join(lines))
    assert (status, body["accepted"], body["rejected"]) == (200, 1, 3)
    assert [(each["index"], "follower" in each["cause"]) for each in body["rejects"]] == [(0, 0), (2, 1), (3, 0)]
    assert running.post(b"[7]").status == 422
    assert ScratchHome(running.home.folder).json("status")["rejected"] == 4
    running.comes_to_serve("user_propagation:female", "coded", 1.0)


def test_a_retry_with_a_key_counts_once(running):
    assert running.post(like("keyed"), Idempotency_Key="1") == accepted(1)
    assert running.post(like("keyed"), Idempotency_Key="1") == accepted(1, repeated=True)
    assert running.post(like("keyed"), Idempotency_Key="2") == accepted(1)
    assert running.post(like("keyed", count=10), Idempotency_Key="1") == accepted(1)
    running.comes_to_serve("user_activity:likes_received", "keyed", 12)


def test_concurrent_requests_share_commits_and_get_their_own_answers(running):
    def post(n):
        body = json.dumps([like("crowd")] * (n % 20) + [{}]).encode()
        return call(running.url, "/events", body, Idempotency_Key=str(n % 20))

    before = running.journal.progress
    with ThreadPoolExecutor(40) as pool:
        asked = [pool.submit(post, n) for n in range(40)]
        wait_until(Inbox(running.home.inbox).waiting)
        answers = running.serving(lambda: [each.result().body for each in asked])
    assert [(body["accepted"], body["rejects"][0]["index"]) for body in answers] == [(n, n) for n in range(20)] * 2
    assert sum(body["repeated"] for body in answers) == 20
    after = running.journal.progress
    assert (after.events - before.events, after.rejected - before.rejected) == (sum(range(20)), 20)
    assert after.commit - before.commit < 20


def test_a_request_counts_once_across_reloads_before_and_after_its_commit(running, monkeypatch):
    def dying_once(owner, name):
        def die(*_, **__):
            monkeypatch.setattr(owner, name, alive)
            deaths.append(name)
            raise RayActorError

        alive = getattr(owner, name)
        monkeypatch.setattr(owner, name, die)

    assert running.post(like("reloaded"), Idempotency_Key="earlier") == accepted(1)
    deaths, before = [], running.journal.progress.events
    dying_once(Journal, "commit")
    dying_once(Inbox, "answer")
    assert running.post(like("reloaded")) == accepted(1)
    assert running.post(like("reloaded"), Idempotency_Key="earlier") == accepted(1, repeated=True)
    assert (deaths, running.journal.progress.events) == (["commit", "answer"], before + 1)
    running.comes_to_serve("user_activity:likes_received", "reloaded", 2)


def test_the_client_sends_rows_of_numpy_and_pandas(running):
    times = [pd.Timestamp("2024-05-01T02:00+02:00"), np.datetime64("2024-05-01", "ns")]
    posts = [{"user": np.int64(7), "post": n, "tags": np.array(["sea"]), "ts": ts} for n, ts in enumerate(times)]
    with kinflow.Client(running.home.folder) as client:
        first, again = (running.serving(lambda: client.send_events(posts, "key")) for _ in range(2))
        assert (first.accepted, first.repeated, again.repeated) == (2, False, True)
        assert running.serving(lambda: client.send_events({"type": "follow"})).rejects[0].index == 0
        with pytest.raises(KinflowError, match="dict for each"):
            client.send_events(pd.DataFrame([FOLLOW]))
    assert stored_events(running.journal).filter(user="7")["ts"].to_list() == [1_714_521_600 * clock.SECOND] * 2


def test_an_erasure_leaves_no_posted_text(running):
    running.post(json.dumps([{"user": "leaver", "text": "own words"}, {"user": "leaver", "age": "own words"}]).encode())
    (running.home.inbox / "1-killed.draft").write_text('{"type": "Posted"}\nown words')
    assert files_holding(running.home.journal, "own words")
    running.serving(lambda: ScratchHome(running.home.folder).run("erase", "leaver", "--now"))
    assert not files_holding(running.home.folder, "own words", "leaver")


def test_what_cannot_be_taken_is_refused_and_leaves_nothing(tmp_path):
    (home := Home(tmp_path / "home")).create()
    with in_thread(create_app(home, HttpSettings(commit_timeout_seconds=0.2))) as url:
        assert retry_after(url, "/events", FOLLOW) == (503, "1")
        with try_lock(home.run_lock):  # as if it hung
            assert retry_after(url, "/events", FOLLOW) == (504, "1")
            for body in (b"", b"a,b", b"[{}", b'{\n"user": 1,\n', b"[" * 100_000):
                assert call(url, "/events", body).status == 400
            assert call(url, "/events", b"{}\n" * (MAX_POST_EVENTS + 1)).status == 413
            assert call(url, "/events", b"", Content_Length=str(MAX_POST_BYTES + 1)).status == 413
            assert call(url, "/events", {"user": "a", "text": "a" * 2**21}).status == 504
        with ExitStack() as uploads:
            for _ in range(8):
                upload = uploads.enter_context(socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))))
                head = f"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_POST_BYTES}\r\n"
                upload.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
                assert upload.recv(12) == b"HTTP/1.1 100"
            assert retry_after(url, "/events", FOLLOW) == (429, "1")
        wait_until(lambda: call(url, "/events", FOLLOW).status == 503)
    assert not list(home.inbox.iterdir())
