"""Drives the `kinflow` command on a scratch home, and reads the result through stock Feast."""

import json
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from kinflow.cli.app import app
from kinflow.embedded_ray import embedded_ray
from kinflow_features.serving.views import HASHTAG, USER, VIEWS
from support.naive import NAMING_FIELDS
from support.programs import ROOT

KINFLOW = Path(sys.executable).with_name("kinflow")
SHARED = ROOT.parent / "shared"


def shared_file(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is not beside this checkout")
    return SHARED / name


def write_events(path, events):
    Path(path).write_text("".join(json.dumps(event) + "\n" for event in events))
    return str(path)


class ScratchHome:
    def __init__(self, folder):
        self.folder = folder
        self._files = 0

    def run(self, *args, stdin=None, exit_code=0):
        """In this process, on the tests' shared Ray. An error for the user is raised, not printed."""
        result = CliRunner().invoke(app, [*map(str, args), "--home", str(self.folder)], stdin, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, *args, stdin=None):
        return json.loads(self.run(*args, "--json", stdin=stdin).stdout)

    def ingest(self, events, *args):
        self._files += 1
        return self.json("ingest", write_events(self.folder.with_name(f"events-{self._files}.jsonl"), events), *args)

    @contextmanager
    def spawned(self, *args, **options):
        """As a process of its own, with its own Ray."""
        process = psutil.Popen([KINFLOW, *args, "--home", self.folder], stdout=subprocess.PIPE, text=True, **options)
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()
            process.wait()

    def feast(self):
        from feast import FeatureStore

        return FeatureStore(repo_path=str(self.folder / "feast"))

    def get(self, feature, *ids):
        view, name = feature.split(":")
        return self.feast().get_online_features([feature], {VIEWS[view].entity: list(ids)}).to_dict()[name]

    def served(self, events):
        """Every value that is not null, for everything that the events name."""
        users = sorted({event[field] for event in events for field in NAMING_FIELDS if field in event})
        tags = sorted({tag for event in events for tag in event.get("tags", [])})
        store, served = self.feast(), defaultdict(dict)
        for view in VIEWS.values():
            if ids := {USER: users, HASHTAG: tags}.get(view.entity):
                features = {f"{view.name}:{feature.name}": feature.name for feature in view.features}
                found = store.get_online_features(list(features), {view.entity: ids}).to_dict()
                for feature, name in features.items():
                    served[feature] = {id: v for id, v in zip(ids, found[name], strict=True) if v is not None}
        return served


@pytest.fixture(scope="session")
def shared_ray():
    with embedded_ray():
        yield


@pytest.fixture
def home(tmp_path, shared_ray):
    return ScratchHome(tmp_path / "home")
