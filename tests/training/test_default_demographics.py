import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from kinflow_features.labels import GENDER, hiding
from kinflow_features.models import Models
from kinflow_streams.events import column_keys
from kinflow_streams.key_index import KeyIndex
from kinflow_training.catalogue import promoted_models, run_job
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.default.recipe import fit_default
from kinflow_training.demographics.metrics import measure
from kinflow_training.demographics.model import save_what_was_taught
from kinflow_training.job import TooLittleDataError
from kinflow_training.registry import Registry
from support.histories import follow
from support.journals import append, job_on, journal_of, simulated
from support.local import LocalPipeline

FEMALE, MALE = "她们 喜欢 ромашки", "他们 讨厌 тракторы"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, shared_ray):
    """A simulated network, and beside it people who only write, in scripts of their own."""
    events = simulated(users=1500, events=15_000, labelled=0.6, tags=500)
    for n in range(60):
        events += [
            {"user": f"w{n}", "gender": "fm"[n % 2]},
            {"user": f"w{n}", "post": 1, "text": (FEMALE, MALE)[n % 2]},
        ]
    journal = journal_of(tmp_path_factory.mktemp("default"), events)
    job = job_on(journal)
    data = Data(job, journal)
    fitted, registry = fit_default(data, data.labels), Registry(job.registry)
    fitted.save(job.output)
    save_what_was_taught(job.output, data.graph.keys, data.labels)
    registry.promote("demographics", registry.add("demographics", "default", 1, {}, job.output).version)
    return SimpleNamespace(events=events, journal=journal, data=data, fitted=fitted, registry=registry)


def serving(trained, shards=1):
    return LocalPipeline(shards, trained.journal.header.seed, promoted_models(trained.registry))


def test_it_learns_and_is_calibrated(trained):
    assert trained.fitted.metrics["gender_auc"] > 0.85
    assert trained.fitted.metrics["age_accuracy"] > 0.5
    shares = trained.fitted.shares(np.flatnonzero(~trained.data.labels.any(axis=1)))
    labelled = trained.data.labels[trained.data.labels[:, 1] > 0, 1]
    real_shares = np.bincount(labelled, minlength=8)[1:] / len(labelled)
    np.testing.assert_allclose(shares[shares.any(axis=1), 2:].mean(axis=0), real_shares, atol=0.06)


def test_the_shards_serve_what_training_computes(trained):
    pipeline = serving(trained, shards=3)
    for start in range(0, len(trained.events), 2000):
        pipeline.send(trained.events[start : start + 2000])
    served = pipeline.settled()
    ids = [id for id, source in served["user_demographics:gender_source"].items() if source == "inferred"]
    rows = KeyIndex.of(trained.data.graph.keys).find(column_keys(pl.Series(ids), trained.journal.header.seed))
    expected = trained.fitted.shares(rows)
    assert len(ids) > 500
    np.testing.assert_allclose([served["user_demographics:p_female"][id] for id in ids], expected[:, 0], atol=0.001)
    np.testing.assert_allclose([served["user_demographics:age_probs"][id] for id in ids], expected[:, 2:], atol=0.001)


def test_who_gets_a_prediction_in_the_next_epoch(trained):
    women = [e["user"] for e in trained.events if e.get("gender") == "female"][:5]
    pipeline = serving(trained).send(trained.events)
    pipeline.settled()
    news = [follow(user, woman) for user in ("new", "declared", "private") for woman in women]
    news += [follow("alone", "stranger"), {"user": "declared", "gender": "m"}, {"type": "opt_out", "user": "private"}]
    served = pipeline.send(news).served()
    p_female, eligible = served["user_demographics:p_female"], served["user_demographics:adult_eligible"]
    assert p_female["new"] > 0.6
    assert (p_female["declared"], served["user_demographics:age_source"]["declared"]) == (0, "inferred")
    assert "alone" not in p_female and eligible["alone"] is False
    assert "private" not in eligible
    assert all(eligible[id] == (p <= 0.05) for id, p in served["user_demographics:p_minor"].items())


def test_a_withdrawn_label_does_not_come_back_as_a_guess(trained):
    events = [{"user": "w0", "gender": "f"}, {"user": "solo", "gender": "f"}, follow("solo", "stranger")]
    served = serving(trained).send(events).send([{"type": "unlabel", "user": "w0"}]).settled()
    assert "w0" not in served["user_demographics:p_female"]
    assert "solo" not in served["user_demographics:age_probs"]  # a gender is no evidence of an age


def test_a_model_that_saw_no_minors_passes_nobody_as_an_adult(trained):
    model = replace(promoted_models(trained.registry).demographics, knows_minors=False)
    served = LocalPipeline(1, trained.journal.header.seed, Models(model)).send(trained.events).settled()
    eligible = [id for id, passes in served["user_demographics:adult_eligible"].items() if passes]
    assert {served["user_demographics:age_source"][id] for id in eligible} == {"declared"}


def test_new_text_counts_after_a_refresh(trained):
    posts = [{"user": "she", "post": 1, "text": FEMALE}, {"type": "profile", "user": "he", "text": MALE}]
    pipeline = serving(trained).send(posts)
    assert not {"she", "he"} & pipeline.settled()["user_demographics:p_female"].keys()
    append(trained.journal, posts)
    job = job_on(trained.journal)
    job.output.rmdir()
    pipeline.cluster.use(promoted_models(trained.registry, {"text": run_job("text", job).version}))
    p_female = pipeline.settled()["user_demographics:p_female"]
    assert p_female["she"] > 0.7 > 0.3 > p_female["he"]
    pipeline.cluster.use(Models())
    assert not pipeline.settled()["user_demographics:p_female"]


def test_shuffled_labels_teach_nothing_and_balanced_sampling_keeps_the_class_shares(tmp_path, shared_ray):
    """On two workers, with no text, no ages, and four women to each man."""
    rng, events = random.Random(0), simulated(users=3000, follows=30_000, events=0, labelled=0)
    events += [{"user": f"sim{n}", "gender": rng.choice("ffffm")} for n in range(3000)]
    journal = journal_of(tmp_path, events)
    data = Data(job_on(journal, workers=2, balanced=True), journal)
    test = np.arange(0, len(data.labels), 3)
    fitted = fit_default(data, hiding(data.labels, test))
    shares = fitted.shares(test)
    assert fitted.metrics["gender_auc"] == pytest.approx(0.5, abs=0.06)
    assert measure(shares, data.labels[test], 0.05)["gender_auc"] == pytest.approx(0.5, abs=0.07)
    assert shares[:, GENDER].mean() == pytest.approx(0.8, abs=0.05)
    assert not shares[:, 2:].any()


@pytest.mark.parametrize(
    ("genders", "told"), [("fm" * 5, "5 female, 5 male"), ("f" * 50, "50 female, 0 male"), ("", "0 female")]
)
def test_too_few_labels_or_one_class_is_explained(tmp_path, genders, told):
    events = [follow(n, n + 1) for n in range(60)] + [{"user": n, "gender": g} for n, g in enumerate(genders)]
    journal = journal_of(tmp_path, events)
    data = Data(job_on(journal), journal)
    with pytest.raises(TooLittleDataError, match=told):
        fit_default(data, data.labels)
