"""One set of checks over every recipe of every model. A new name in `RECIPES` gets them all."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kinflow_features.labels import SHARES, known
from kinflow_features.sharding.exports import write_pairs
from kinflow_features.snapshot import Snapshot
from kinflow_streams.key_index import KeyIndex
from kinflow_training.cards import TRIVIAL_GUESS
from kinflow_training.catalogue import promoted_models, run_job
from kinflow_training.hashtags.promoted import Promoted
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.job import TooLittleDataError
from kinflow_training.purging import purge_models
from kinflow_training.recipes import RECIPES
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, Registry
from support.journals import job_on, journal_of, simulated
from support.local import LocalPipeline
from support.lone_worker import train_without_ray

EVERY_RECIPE = [(model, recipe) for model, recipes in RECIPES.items() for recipe in recipes]
TELLING = {"female": "ромашки", "male": "猫"}  # simulated words lean too little for a CNN to learn from so few


def network_of(folder, events):
    journal = journal_of(folder, events)
    return SimpleNamespace(journal=journal, pipeline=LocalPipeline(1, journal.header.seed).send(events))


def train(network, model, recipe):
    """Into a registry of its own, so that no other recipe's version is its champion."""
    job = job_on(network.journal, recipe=recipe, user_embedding=False, dimensions=16)
    job = replace(job, registry=job.folder / "models")
    job.output.rmdir()
    network.pipeline.cluster.each(write_pairs, job.folder)
    return run_job(model, job), Registry(job.registry)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    events = simulated(users=500, follows=2500, events=3000, labelled=0.8, tags=300)
    events += [{"user": e["user"], "text": f"ba {TELLING[e['gender']]} ko"} for e in events if "gender" in e]
    return network_of(tmp_path_factory.mktemp("recipes"), events)


@pytest.fixture(scope="module", params=EVERY_RECIPE, ids=" ".join)
def trained(request, network):
    with pytest.MonkeyPatch.context() as monkeypatch:
        train_without_ray(monkeypatch)
        card, registry = train(network, *request.param)
    registry.promote(card.model, card.version)
    return SimpleNamespace(card=card, registry=registry, folder=registry.promoted(card.model))


def check_shares(registry, journal):
    model, snapshot = promoted_models(registry).demographics, Snapshot.load(journal)
    graph, labels, everyone = snapshot.graph, snapshot.labels, np.arange(len(snapshot.labels))
    shares = model.predict(graph.facts(labels, everyone), [graph.sums(s, labels, everyone) for s in model.signals])
    totals = np.column_stack([shares[:, classes].sum(axis=1) for classes in SHARES])
    assert shares.min() >= 0
    np.testing.assert_allclose(totals, totals > 0, atol=1e-5)
    assert not totals[known(labels)].any()  # it would hand back a label that it was taught
    assert totals[~known(labels)].mean() > 0.5


def check_vectors(registry, journal):
    vectors, sets = Promoted(registry).model().vectors, TagSets.load(journal)
    assert vectors.tags == [tag for tag, posts in zip(sets.tags, sets.posts, strict=True) if posts >= 3]
    np.testing.assert_allclose(np.linalg.norm(vectors.directions, axis=1), 1, atol=1e-5)


def test_it_beats_the_trivial_guess(trained):
    (check,) = (check for check in trained.card.checks if check.rival == TRIVIAL_GUESS)
    assert check.own is not None and check.passed, str(check)


def test_it_answers_from_its_files(trained, network):
    {DEMOGRAPHICS: check_shares, HASHTAGS: check_vectors}[trained.card.model](trained.registry, network.journal)


def test_it_is_stored_in_plain_formats(trained):
    assert trained.registry.card(trained.card.model, trained.card.version) == trained.card
    assert {path.suffix for path in trained.folder.iterdir()} <= {".json", ".parquet", ".safetensors", ".txt"}


def test_a_purge_leaves_nothing_of_a_user_or_an_unused_tag(trained, network, tmp_path):
    copy = shutil.copytree(trained.folder, tmp_path / trained.card.model / trained.card.version)
    users, tags = Snapshot.load(network.journal).graph.keys[::20], TagSets.load(network.journal).keys

    def is_any_stored():
        stored = b"".join(path.read_bytes() for path in copy.iterdir())
        return any(key.tobytes() in stored for key in (*users, *tags[::5]))

    assert is_any_stored()
    purge_models(Registry(tmp_path), KeyIndex.of(users), KeyIndex.of(np.setdiff1d(tags, tags[::5])))
    assert not is_any_stored()


@pytest.mark.parametrize(("model", "recipe"), EVERY_RECIPE)
def test_with_too_little_data_it_says_what_to_ingest_and_stores_nothing(tmp_path, model, recipe):
    events = [{"follower": "a", "followee": "b"}, {"user": "a", "gender": "f"}, {"user": "a", "tags": "cats"}]
    with pytest.raises(TooLittleDataError, match="Ingest more"):
        train(network_of(tmp_path, events), model, recipe)
    assert not list(tmp_path.rglob("card.json"))
