"""What the promotion gate lets through. No test here starts Ray."""

import json
import random
import shutil

import numpy as np
import pytest

from kinflow_features.sharding.exports import write_pairs
from kinflow_streams.journal.journal import Journal
from kinflow_training.catalogue import run_job
from kinflow_training.demographics import judging
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.fitted import Validation
from kinflow_training.demographics.model import load_model
from kinflow_training.gate import Measure
from kinflow_training.hashtags import pair_embedding
from kinflow_training.hashtags.exam import record, set_exam
from kinflow_training.hashtags.judging import judge, judge_by_stand_ins
from kinflow_training.hashtags.promoted import TagModel
from kinflow_training.hashtags.skip_gram import pair_vectors, random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.registry import Registry
from support.journals import append, job_on, journal_of, simulated
from support.local import LocalPipeline
from support.programs import FIXTURES

LOSS = Measure("loss", is_loss=True)


def verdicts(checks):
    return [check.passed for check in checks]


@pytest.mark.parametrize(
    ("cases", "gap", "least", "most"), [(60, 0, 0.93, 1), (100_000, 0.01, 1, 1), (2000, 0.1, 0, 0), (20, 5, 1, 1)]
)
def test_how_often_a_challenger_passes_through_noise(cases, gap, least, most):
    rng = np.random.default_rng(0)
    passes = [LOSS.against_champion("v", rng.normal(1 + gap, 0.3, cases), np.ones(cases)).passed for _ in range(100)]
    assert least <= np.mean(passes) <= most


def test_a_tie_does_not_beat_the_guess_and_what_is_no_number_beats_nothing():
    ones, broken = np.ones(50), np.full(50, np.nan)
    checks = [LOSS.against_trivial_guess(own, ones) for own in (ones - 0.01, ones, broken)]
    assert verdicts([*checks, LOSS.against_champion("v", broken, ones)]) == [True, False, False, False]


def train(journal, recipe, promote=False, **options):
    job = job_on(journal, recipe=recipe, user_embedding=False, **options)
    job.output.rmdir()
    card = run_job("demographics", job)
    if promote:
        Registry(job.registry).promote(card.model, card.version)
    return card


@pytest.fixture(scope="module")
def network():
    events = simulated(users=3000, follows=30_000, events=0, labelled=1)
    return [e for e in events if "follower" in e], [e for e in events if "follower" not in e]


def test_labels_that_mean_nothing_do_not_beat_the_guess(tmp_path, network):
    follows, labels = network
    users = random.Random(0).sample([label["user"] for label in labels], len(labels))
    journal = journal_of(
        tmp_path, follows + [label | {"user": user} for label, user in zip(labels, users, strict=True)]
    )
    assert verdicts(train(journal, "propagation").checks) == [False]


def test_with_no_new_labels_the_champions_own_validation_counts(tmp_path, network):
    follows, labels = network
    journal = journal_of(tmp_path, follows + labels)
    champion = train(journal, "propagation", promote=True, seed=0)
    assert (champion.events, champion.commit, champion.settings["steps"]) == (len(follows + labels), 1, 3)
    again = train(journal, "propagation")
    assert verdicts(again.checks) == [True] * 3 and again.checks[1].own == pytest.approx(again.checks[1].rivals)

    rng, users = random.Random(0), sorted({follow["follower"] for follow in follows})
    append(journal, [{"follower": rng.choice(users), "followee": rng.choice(users)} for _ in range(40_000)])
    worse = train(journal, "propagation")
    assert worse.checks[0].passed and {check.rival for check in worse.failed_checks} == {champion.version}


def test_a_released_champion_is_scored_only_on_new_labels_and_never_reads_them(tmp_path):
    home = shutil.copytree(FIXTURES / "format-1/home", tmp_path / "home")
    journal, champion = Journal(home / "journal"), Registry(home / "models").promoted("demographics")
    append(journal, [{"follower": f"new{n}", "followee": f"sim{n + k}"} for n in range(40) for k in range(4)])

    def answers(first_gender):
        append(journal, [{"user": f"new{n}", "gender": "f" if n else first_gender} for n in range(40)])
        data = Data(job_on(journal), journal)
        rows = np.flatnonzero(data.labels.any(axis=1))
        places, shares = judging._champions_shares(champion, data, rows)
        return data, rows, rows[places], shares

    data, rows, scored, shares = answers("f")
    assert len(scored) == 40 < len(rows) and not load_model(champion).taught.has(data.graph.keys[scored]).any()
    assert shares[0].any()
    np.testing.assert_allclose(answers("m")[3][0], shares[0])  # new0 comes first
    certain = np.zeros((len(rows), 9))
    certain[:, 1] = 1  # that all are men
    gender = judging.judge(Validation(rows, certain), data, champion)[1]
    assert (gender.cases, gender.passed) == (40, False)


def test_curves_and_the_adult_rule_agree_with_what_is_served(tmp_path, network):
    follows, labels = network
    adults = [label for label in labels if label.get("age", 99) >= 18]
    few_minors = [label for label in labels if label.get("age", 99) < 18][:4]
    card = train(journal := journal_of(tmp_path, follows + adults + few_minors), "propagation")
    assert (card.metrics["labelled_minors"], card.metrics["adults_passing_as_adults"]) == (4, 0)
    curves = json.loads((journal.folder.parent / "models/demographics" / card.version / "curves.json").read_text())
    roc, calibration = curves["roc"]["female"], curves["calibration"]["female"]
    assert np.trapezoid(roc["true_positive"], roc["false_positive"]) == pytest.approx(
        card.metrics["gender_auc"], abs=0.01
    )
    assert calibration["predicted"] == sorted(calibration["predicted"]) and min(calibration["users"]) >= 10
    assert calibration["observed"][0] < 0.5 < calibration["observed"][-1]


@pytest.fixture(scope="module")
def posts():
    events = simulated(users=500, events=24_000, tags=300)
    return sorted({(e["user"], e["post"]): e for e in events if e.get("tags")}.values(), key=lambda post: post["ts"])


def tag_model(folder, sets, recipe="pairs", is_trained=True):
    folder.mkdir()
    vectors = pair_vectors(sets, 16, 0) if is_trained else random_vectors(len(sets.tags), 16, 0)
    TagVectors(sets.tags, sets.keys, sets.posts, vectors).save(folder)
    record(sets, folder)
    return TagModel(folder, recipe)


def test_hashtag_models_are_compared_on_posts_that_are_new_to_both(tmp_path, posts):
    old, new = posts[:-600], posts[-600:]
    journal = journal_of(tmp_path, old)
    champion = tag_model(tmp_path / "champion", TagSets.load(journal))
    append(journal, old)  # sent again
    append(journal, [post | {"post": f"old {post['post']}"} for post in old[:600]])  # a backfill
    assert set_exam(TagSets.load(journal), champion, 0) is None

    append(journal, new)
    sets = TagSets.load(journal)
    exam = set_exam(sets, champion, 0)
    assert exam.withheld.times.min() > TagSets.load(journal_of(tmp_path / "old", old)).times.max()
    assert len(exam.training) + len(exam.withheld) == len(sets) and 100 <= len(exam.withheld) <= 300
    assert verdicts(judge(exam, tag_model(tmp_path / "good", exam.training), champion)) == [True, True]
    assert verdicts(judge(exam, tag_model(tmp_path / "bad", exam.training, is_trained=False), champion)) == [False] * 2


def test_withheld_posts_leave_the_shards_pair_counts(tmp_path, posts):
    journal = journal_of(tmp_path, posts[:300])
    sets, job = TagSets.load(journal), job_on(journal)
    LocalPipeline(2, journal.header.seed).send(posts[:300]).cluster.each(write_pairs, job.folder)
    pair_embedding.withhold(job, sets.take_posts(np.arange(200, 300)))
    first, second, shared = pair_embedding._share_of_pairs(job.folder, sets.keys, 0, 1)
    left = np.triu((sets.matrix[:200].T @ sets.matrix[:200]).toarray(), 1)
    assert len(shared) == np.count_nonzero(left)
    np.testing.assert_array_equal(shared, (left + left.T)[first, second])


def test_with_no_new_posts_stand_ins_compare_the_recipes(tmp_path, posts):
    sets = TagSets.load(journal_of(tmp_path, posts))
    default, bag = (tag_model(tmp_path / name, sets, name, is_trained=False) for name in ("default", "bag"))
    assert verdicts(judge_by_stand_ins(sets, default, default, 0)) == [True, True]
    assert not judge_by_stand_ins(sets, bag, default, 0)[1].passed
    (few,) = judge_by_stand_ins(sets.take_posts(np.arange(20)), default, None, 0)
    assert few.passed and "not measured" in str(few)
