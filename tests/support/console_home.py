"""The stored home, with what a newer training adds to it, and with users and tags that look like markup."""

import json
import shutil

import numpy as np
import polars as pl

from kinflow_features.snapshot import Snapshot
from kinflow_streams.events import column_keys
from kinflow_streams.journal.journal import Journal
from kinflow_training.demographics.default.reasons import save_reasons
from kinflow_training.demographics.default.streamed_model import StreamedModel
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, Registry
from support.homes import ScratchHome
from support.journals import append
from support.programs import FIXTURES

MARKUP_USER = "<img src=x onerror=alert(1)> & 007/?#"
MARKUP_TAG = "<a href='/'>%{x}</a>"
CURVES = {
    "roc": {"female": {"false_positive": [0, 0.2, 1], "true_positive": [0, 0.7, 1]}},
    "calibration": {"female": {"predicted": [0.25, 0.75], "observed": [0.3, 0.8], "users": [24, 25]}},
}


def console_home(folder):
    """It needs Ray."""
    home = ScratchHome(shutil.copytree(FIXTURES / "format-1/home", folder))
    journal, registry = Journal(folder / "journal"), Registry(folder / "models")
    posts = [(user, n) for user in (MARKUP_USER, "sim0", "sim1") for n in range(40)]
    events = [{"user": user, "post": f"m{n}", "tags": [MARKUP_TAG, "travel"]} for user, n in posts]
    events += [{"follower": user, "followee": "her"} for user in ("loner", "private")]
    events += [{"follower": "popular", "followee": f"sim{n}"} for n in range(30)]
    append(journal, [*events, {"user": "her", "gender": "f", "age": 30}])

    old, files = registry.promoted(DEMOGRAPHICS), folder / "files"
    snapshot = Snapshot.load(journal)
    save_reasons(shutil.copytree(old, files), StreamedModel.load(old), snapshot.graph, snapshot.labels)
    (files / "curves.json").write_text(json.dumps(CURVES))
    registry.promote(DEMOGRAPHICS, registry.add(DEMOGRAPHICS, "default", 1, {"gender_auc": 0.75}, files).version)

    vectors = TagVectors.load(registry.promoted(HASHTAGS))
    tags = [MARKUP_TAG, *vectors.tags]
    near_travel = vectors.vectors[vectors.known_rows(["travel"])] + np.float32(0.01)
    files.mkdir()
    keys = column_keys(pl.Series(tags), journal.header.seed)
    TagVectors(tags, keys, np.r_[999, vectors.posts], np.vstack([near_travel, vectors.vectors])).save(files)
    registry.promote(HASHTAGS, registry.add(HASHTAGS, "default", 1, {}, files).version)

    append(journal, [{"type": "opt_out", "user": "private"}, {"follower": "newcomer", "followee": "her"}])
    home.run("run", "--until-idle")
    return home
