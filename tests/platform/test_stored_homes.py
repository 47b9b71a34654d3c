"""Homes as each released format wrote them, from simulated events. Every later release must open them."""

import json
import shutil

import pytest

from kinflow.queries import Queries
from kinflow_features.serving.views import VIEWS
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import FORMAT
from support.programs import FIXTURES
from support.stored_files import files_holding


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_it_opens_whole_and_serves_what_it_served(home, format):
    shutil.copytree(FIXTURES / f"format-{format}/home", home.folder)
    before = home.json("status")
    assert (before["events"], before["rejected"], len(before["models"])) == (1060, 4, 4)

    after = home.json("run", "--until-idle")
    assert [after[key] for key in ("events", "rejected", "offsets", "models")] == [
        before[key] for key in ("events", "rejected", "offsets", "models")
    ]
    lookup = Queries(home.folder).lookup
    for feature, values in json.loads((FIXTURES / "format-1/served.json").read_text()).items():
        view, name = feature.split(":")
        for served, stored in zip(
            lookup.columns(VIEWS[view], list(values), [name])[name], values.values(), strict=True
        ):
            assert served == pytest.approx(stored, abs=0.002), feature
    assert home.json("verify")["wrong_rows"] == 0
    assert Journal(home.folder / "journal").header.format == FORMAT
    assert not files_holding(home.folder, "leaver")  # who was erased, and in format 1 never purged
