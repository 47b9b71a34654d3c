"""The life of a model's versions, on a released home."""

import shutil
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from kinflow.cli.ingest import file_request
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest, Republish
from kinflow.promotion import Promotion
from kinflow.queries import Queries
from kinflow.session import with_pipeline
from kinflow.settings import load_settings
from kinflow_features.serving.views import USER_DEMOGRAPHICS
from kinflow_features.structures.table import Table
from kinflow_streams import clock
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_training.cards import Check
from kinflow_training.registry import Registry
from support.homes import write_events
from support.programs import FIXTURES

MODEL, USERS = "demographics", [f"sim{n}" for n in range(80)]


@pytest.fixture
def released(home):
    shutil.copytree(FIXTURES / "format-1/home", home.folder)
    return home


def add_version(home, weight=1, passed=True):
    """The promoted model, with its accounts' weights scaled: other sums under the same head."""
    registry = Registry(home.folder / "models")
    files = shutil.copytree(registry.promoted(MODEL), home.folder.with_name("files"))
    for name in ("neighbours.safetensors", "followees.safetensors"):
        table = Table.load(files / name)
        Table(table.keys, table.values * weight).save(files / name)
    checks = [Check("log loss", "the trivial guess", 50, 1.0, 0.9, passed)]
    return registry.add(MODEL, "default", 4, {"gender_auc": 0.5}, files, began_at=clock.now(), checks=checks)


def while_held(home, work):
    """One pipeline serves all the work's requests."""
    opened = Home(home.folder)
    return with_pipeline(
        opened, load_settings(home.folder), lambda: (Inbox(opened.inbox).ask(Republish()), work(opened))
    )


def test_promote_pin_and_roll_back(released):
    def states():
        return [each["state"] for each in released.json("models", "list", MODEL)]

    def serving():
        (version,) = Queries(released.folder).lookup.columns(USER_DEMOGRAPHICS, USERS[:1])["demographics_version"]
        return version

    def work(opened):
        first, promotion = serving(), Promotion(opened, MODEL)
        with pytest.raises(KinflowError, match="No stored version of demographics served before"):
            released.run("models", "rollback", MODEL)
        second, refused = promotion.offer(add_version(released)), promotion.offer(add_version(released, passed=False))
        assert (second.promoted, refused.promoted, serving()) == (True, False, second.version)
        assert "log loss 1.000 against 0.900 for the trivial guess, on 50 cases" in refused.refusal
        assert states() == ["previous", "promoted", "refused"]
        assert "failed: log loss" in released.run("models", "show", MODEL, refused.version).stdout
        assert "not recorded" in released.run("models", "show", MODEL, first).stdout
        assert len(released.run("models").stdout.splitlines()) == 5

        assert released.json("models", "promote", MODEL, refused.version)["version"] == serving() == refused.version
        assert "is pinned until" in released.run("models", "rollback", MODEL).stdout
        assert (serving(), states()) == (second.version, ["previous", "pinned", "refused"])
        assert released.json("models", "rollback", MODEL)["version"] == serving() == first

        later = [promotion.offer(add_version(released), force=True) for _ in range(6)]
        assert "is pinned" in later[-1].refusal and (serving(), states()) == (first, ["pinned", *["stored"] * 5])
        with pytest.raises(KinflowError, match="Unpin it first"):
            released.run("models", "promote", MODEL, later[-1].version)
        released.run("models", "unpin", MODEL)
        with pytest.raises(KinflowError, match="has no version"):
            released.run("models", "pin", MODEL, f"../{MODEL}/{first}")
        (opened.models / MODEL / later[-1].version / "head.safetensors").write_bytes(b"torn")
        with pytest.raises(KinflowError, match="cannot be loaded"):
            released.run("models", "pin", MODEL, later[-1].version)
        assert (serving(), states()[0]) == (first, "promoted")
        assert released.json("models", "pin", MODEL, later[-2].version)["state"] == "pinned"
        assert serving() == later[-2].version

    while_held(released, work)


def test_no_row_mixes_two_versions_while_promotions_and_events_come(released, monkeypatch):
    monkeypatch.setenv("KINFLOW_SHARDS", "2")
    seen, is_done = defaultdict(set), threading.Event()

    def watch():
        lookup = Queries(released.folder).lookup
        while not is_done.wait(0.005):
            rows = lookup.columns(USER_DEMOGRAPHICS, USERS, ["demographics_version", "p_female", "p_minor"])
            for user, version, *scores in zip(USERS, *rows.values(), strict=True):
                seen[user, version].add(tuple(scores))

    def ingest(opened):
        sent = 0
        while not is_done.is_set():
            file = write_events(f"{sent}.jsonl", [{"follower": f"stranger{sent}", "followee": "other"}])
            Inbox(opened.inbox).ask(Ingest(file_request(opened.folder, [str(Path(file).absolute())], None, None)))
            sent += 1
        return sent

    def work(opened):
        versions = [add_version(released, weight).version for weight in (-3, 1)]
        watching, ingesting = in_background(watch), in_background(lambda: ingest(opened))
        try:
            for version in versions * 4:
                Promotion(opened, MODEL).promote(version)
        finally:
            is_done.set()
        watching.result(60)
        return versions, ingesting.result(60)

    _, ((turned, plain), sent) = while_held(released, work)
    spreads = {key: np.ptp(np.nan_to_num(np.array(list(rows), float), nan=-1), axis=0) for key, rows in seen.items()}
    assert {key: seen[key] for key, spread in spreads.items() if spread.max() > 1e-5} == {}
    assert sum(seen[user, turned] != seen[user, plain] and bool(seen[user, turned]) for user in USERS) > 10
    assert released.get("user_graph:followers", "other") == [sent] and sent > 1
