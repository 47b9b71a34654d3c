"""Versions as files: which are kept, what a purge leaves, and that a run can be repeated."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from kinflow_features.sharding.exports import write_pairs
from kinflow_features.structures.table import Table
from kinflow_streams.key_index import KeyIndex
from kinflow_training.catalogue import promoted_models, run_job
from kinflow_training.demographics.model import EMBEDDING_FILE
from kinflow_training.hashtags.past_statistics import PastStatistics
from kinflow_training.hashtags.promoted import Promoted
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.skip_gram import pair_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.purging import purge_models
from kinflow_training.registry import Registry
from support.journals import append, job_on, journal_of, simulated
from support.local import LocalPipeline
from support.programs import FIXTURES
from support.stored_files import files_holding

RELEASED = FIXTURES / "format-1/home/models"


def add(registry, model, folder, **details):
    return registry.add(model, "default", 0, {}, folder, **details).version


def trained(journal, model, pipeline=None, **options):
    """By a recipe that needs no Ray. Returns the folder of the version, which is promoted."""
    job = job_on(journal, **options)
    job.output.rmdir()
    if pipeline:
        pipeline.cluster.each(write_pairs, job.folder)
    registry = Registry(job.registry)
    registry.promote(model, run_job(model, job).version)
    return registry.promoted(model)


def test_pruning_spares_the_promoted_version_and_the_one_before(tmp_path):
    registry, versions = Registry(tmp_path), []
    for n in range(9):
        (tmp_path / "files").mkdir()
        versions.append(add(registry, "m", tmp_path / "files", began_at=n + 1))
        if n < 3:
            registry.promote("m", versions[-1])
        registry.prune("m")
    assert [card.version for card in registry.cards("m")] == versions[1:3] + versions[4:]
    assert registry.earlier("m") == [versions[1]]


def test_released_versions_served_in_the_order_of_their_names(tmp_path):
    registry = Registry(shutil.copytree(RELEASED, tmp_path / "models"))
    serving = registry.promoted("hashtags")
    older = shutil.copytree(serving, serving.with_name("20270101-000000-aaaa")).name
    assert registry.earlier("hashtags") == [older]
    registry.promote("hashtags", add(registry, "hashtags", shutil.copytree(serving, tmp_path / "new"), began_at=1))
    assert registry.earlier("hashtags") == [older, serving.name]


def test_text_scores_stay_with_their_model(tmp_path):
    registry = Registry(shutil.copytree(RELEASED, tmp_path / "models"))
    old, refreshed = registry.promoted("demographics"), promoted_models(registry).demographics.model.text
    new = add(registry, "demographics", shutil.copytree(old, tmp_path / "new"), began_at=1)
    Table.empty(12).save(registry.folder("demographics", new) / "text-inputs.safetensors")
    Table.empty(12).save(old / "text-inputs.safetensors")
    registry.promote("demographics", new)
    assert not len(promoted_models(registry).demographics.model.text.keys)

    (tmp_path / "text").mkdir()
    Table(refreshed.keys[:1], refreshed.values[:1]).save(tmp_path / f"text/{new}.safetensors")
    registry.promote("text", add(registry, "text", tmp_path / "text", began_at=2))
    assert len(promoted_models(registry).demographics.model.text.keys) == 1
    registry.promote("demographics", old.name)
    assert len(promoted_models(registry).demographics.model.text.keys) == len(refreshed.keys) > 1


@pytest.fixture(scope="module")
def reranking(tmp_path_factory):
    """A promoted model with every kind of file, and the posts that it learned from."""
    folder = tmp_path_factory.mktemp("reranking")
    posts = [{"user": user, "post": 1, "tags": ["travel", "leaving"]} for user in "abc"]
    sets = TagSets.load(journal_of(folder, simulated(users=300, events=4000, tags=100) + posts))
    vectors, registry = (
        TagVectors(sets.tags, sets.keys, sets.posts, pair_vectors(sets, 8, 0)),
        Registry(folder / "models"),
    )
    shutil.copytree(RELEASED, folder / "models", ignore=shutil.ignore_patterns("hashtags"))
    (files := folder / "files").mkdir()
    vectors.save(files)
    fit_reranker(sets, vectors, 0, 500).save(files)
    registry.promote("hashtags", add(registry, "hashtags", files))
    return folder / "models", sets


def test_weights_load_without_unpickling(reranking):
    program = """
import pathlib, sys
from kinflow_training.catalogue import promoted_models
from kinflow_training.hashtags.promoted import Promoted
from kinflow_training.registry import Registry
unpickled, registry = [], Registry(pathlib.Path(sys.argv[1]))
sys.addaudithook(lambda event, args: event == "pickle.find_class" and unpickled.append(args))
assert promoted_models(registry).demographics and Promoted(registry).model().reranker
assert not unpickled and "torch" not in sys.modules, unpickled
import pickle
assert pickle.loads(pickle.dumps(pathlib.Path())) and unpickled  # the hook would have seen it
"""
    subprocess.run([sys.executable, "-c", program, reranking[0]], check=True)


def test_a_purge_blanks_the_vectors_of_unused_tags_in_every_version(reranking, tmp_path):
    folder, sets = shutil.copytree(reranking[0], tmp_path / "models"), reranking[1]
    registry, gone = Registry(folder), sets.tags.index("leaving")
    add(registry, "hashtags", shutil.copytree(registry.promoted("hashtags"), tmp_path / "copy"))
    before = TagVectors.load(registry.promoted("hashtags"))
    assert len(files_holding(folder, "leaving")) == 2
    for _ in range(2):
        purge_models(registry, KeyIndex(), KeyIndex.of(np.delete(sets.keys, gone)))
    assert not files_holding(folder, "leaving")
    for version in registry.versions("hashtags"):
        after = TagVectors.load(registry.folder("hashtags", version))
        assert not after.vectors[gone].any() and sets.keys[gone] not in after.keys and after.tags == sorted(after.tags)
        np.testing.assert_array_equal(np.delete(after.vectors, gone, 0), np.delete(before.vectors, gone, 0))
    assert Promoted(registry).model().reranker.scores(["beach"], PastStatistics(sets))


def test_a_reranker_reads_only_the_vectors_of_its_own_version(reranking, tmp_path):
    registry, statistics = Registry(shutil.copytree(reranking[0], tmp_path / "models")), PastStatistics(reranking[1])
    held, expected = Promoted(registry).model(), Promoted(registry).model().reranker.scores(["travel"], statistics)
    other, vectors = shutil.copytree(held.folder, tmp_path / "other"), held.vectors
    TagVectors(vectors.tags, vectors.keys, vectors.posts, vectors.vectors[::-1].copy()).save(other)
    registry.promote("hashtags", add(registry, "hashtags", other))
    assert Promoted(registry).model().reranker.scores(["travel"], statistics) != expected
    assert held.reranker.scores(["travel"], statistics) == expected  # it was loaded after the promotion


def test_users_vectors_stay_aligned_after_a_retrain_from_another_seed(tmp_path):
    journal = journal_of(tmp_path, simulated(users=300, follows=3000, events=0, labelled=0.5))
    job_folders = [trained(journal, "demographics", recipe="gamma", seed=seed) for seed in (0, 1)]
    old, new = (Table.load(folder / EMBEDDING_FILE).values for folder in job_folders)
    assert np.median((old * new).sum(axis=1) / np.linalg.norm(old, axis=1) / np.linalg.norm(new, axis=1)) > 0.9


def test_a_tag_used_once_in_each_of_five_epochs_gets_a_vector(tmp_path):
    journal = journal_of(tmp_path, [])
    pipeline, has_vector = LocalPipeline(2, journal.header.seed), []
    for n in range(5):
        posts = [{"user": n, "post": k, "tags": ["sun", other]} for k, other in enumerate(["rare", *["sea"] * 3])]
        append(journal, posts)
        vectors = TagVectors.load(trained(journal, "hashtags", pipeline.send(posts), recipe="bag", dimensions=4))
        has_vector.append("rare" in vectors.tags)
    assert has_vector == [False, False, True, True, True] and vectors.posts[vectors.rows["rare"]] == 5


def test_a_retrain_leaves_out_the_posts_that_it_is_judged_on(tmp_path):
    rng, journal = np.random.default_rng(0), journal_of(tmp_path, [])
    pipeline, registry = LocalPipeline(1, journal.header.seed), Registry(tmp_path / "models")
    for batch in (range(2000), range(2000, 2400)):
        posts = [{"user": n, "post": n, "tags": [f"t{n % 20}x{k}" for k in rng.permutation(5)[:3]]} for n in batch]
        append(journal, posts)
        trained(journal, "hashtags", pipeline.send(posts), recipe="bag", dimensions=8)
    first, second = registry.cards("hashtags")
    assert (first.metrics["posts"], second.metrics["posts"]) == (2000, 2280)
    assert [(check.rival, check.cases) for check in second.checks] == [("the trivial guess", 120), (first.version, 120)]


def test_one_seed_gives_the_same_models_whatever_the_hash_seed(tmp_path):
    journal_of(tmp_path, simulated(users=200, events=3000, labelled=0.5, tags=100))
    program = """
import pathlib, sys
from kinflow_streams.journal.journal import Journal
from kinflow_training.demographics import training
from kinflow_training.hashtags.bag import word2vec_vectors
from kinflow_training.hashtags.reranking.learning import fit_reranker
from kinflow_training.hashtags.skip_gram import pair_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.job import Job
journal = Journal(pathlib.Path("journal"))
job, sets = Job(journal.folder, pathlib.Path("models"), pathlib.Path(sys.argv[1]), "gamma"), TagSets.load(journal)
job.output.mkdir(parents=True)
training.run(job, journal)
vectors = TagVectors(sets.tags, sets.keys, sets.posts, word2vec_vectors(sets, pair_vectors(sets, 8, 0), 0, 2))
vectors.save(job.output)
fit_reranker(sets, vectors, 0, 400).save(job.output)
"""
    for seed in "12":
        subprocess.run(
            [sys.executable, "-c", program, seed], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}, check=True
        )
    first, second = ({file.name: file.read_bytes() for file in (tmp_path / seed / "output").iterdir()} for seed in "12")
    assert {"ranker.safetensors", EMBEDDING_FILE} < first.keys()
    assert [name for name in first if first[name] != second[name]] == []
