import random
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

from kinflow.reports.demographics_report import render
from kinflow_features.labels import hiding
from kinflow_features.scores.propagation import Propagation
from kinflow_features.structures.table import Table
from kinflow_streams.events import column_keys
from kinflow_streams.key_index import KeyIndex
from kinflow_training.alignment import aligned
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.evaluation import evaluate
from kinflow_training.demographics.metrics import measure
from kinflow_training.demographics.model import load_model, save_what_was_taught
from kinflow_training.demographics.paper.cumulative import cumulative_features
from kinflow_training.demographics.paper.emb import MIN_COUNT, write_sentences
from kinflow_training.demographics.paper.label_propagation import Gamma, ensemble_features, propagate
from kinflow_training.demographics.training import fit_recipe
from kinflow_training.job import TooLittleDataError
from support.histories import random_history
from support.journals import job_on, journal_of, simulated
from support.naive import NaiveNetwork


def data_of(folder, events):
    journal = journal_of(folder, events)
    return Data(job_on(journal), journal)


def rows_of(data, ids):
    return KeyIndex.of(data.graph.keys).find(
        column_keys(pl.Series(list(ids), dtype=pl.String), data.journal.header.seed)
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A few simulated posts each are too little for a CNN, so labelled users also write a telling word."""
    events, words = simulated(users=600, events=7000, labelled=0.8, tags=300), {"female": "ромашки", "male": "猫"}
    events += [{"user": e["user"], "text": f"ba {words[e['gender']]} ko"} for e in events if "gender" in e]
    return data_of(tmp_path_factory.mktemp("paper"), events)


def naive_gamma(network, gamma, steps):
    neighbours = defaultdict(set)
    for a, b in network.follows:
        neighbours[a].add(b)
        neighbours[b].add(a)
    labels = {u: np.array([g == "female", g == "male"], float) for u, g in network.genders.items() if g != "x"}
    scores = dict(labels)
    for _ in range(steps):
        before = dict(scores)
        for user in neighbours.keys() - labels.keys():
            if known := [before[other] for other in neighbours[user] if other in before]:
                scores[user] = before.get(user, 0) + gamma * np.mean(known, axis=0)
    return {user: score[0] / score.sum() for user, score in scores.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_strategies_against_naive_twins(tmp_path, seed):
    events = random_history(random.Random(seed), 150, users=60, types=("follow", "unfollow", "label"))
    data, network = data_of(tmp_path, events), NaiveNetwork(events)
    twins = {
        Propagation.constant(0.5, 4): network.propagation([0.5] * 4)["user_propagation:female"],
        Propagation.beta(0.8, 3): network.propagation([0.2, 0.36, 0.488])["user_propagation:female"],
        Gamma(0.9, 4): naive_gamma(network, 0.9, 4),
    }
    for strategy, expected in twins.items():
        found = propagate(data.graph, strategy, data.labels, rows_of(data, expected))
        np.testing.assert_allclose(found[:, 0], list(expected.values()), atol=1e-5)


def test_no_ensemble_feature_depends_on_the_users_own_label(data):
    user = int(np.flatnonzero(data.labels[:, 0] == 1)[0])
    flipped = data.labels.copy()
    flipped[user, 0] = 2
    before, after = (
        ensemble_features(data.graph, labels, np.random.default_rng(0)) for labels in (data.labels, flipped)
    )
    assert before.shape == (len(flipped), 5, 9)
    np.testing.assert_allclose(before[user], after[user], atol=0.005)  # the class shares move a little
    assert np.abs(before - after).max() > 0.1


def test_a_sentence_is_a_user_and_their_followees_and_a_rare_user_takes_the_neighbours_mean(data, tmp_path):
    write_sentences(data.graph, tmp_path / "sentences", np.random.default_rng(0))
    lines = [list(map(int, line.split())) for line in (tmp_path / "sentences").read_text().splitlines()]
    follows = data.graph.follows.tolil().rows
    assert sorted(map(sorted, lines)) == sorted(sorted([user, *row]) for user, row in enumerate(follows) if row)
    assert any(line != sorted(line) for line in lines)

    is_common = np.bincount(np.concatenate(lines), minlength=len(follows)) >= MIN_COUNT
    rare = next(user for user in np.flatnonzero(~is_common) if is_common[data.graph.links[[user]].indices].sum() > 1)
    neighbours = [other for other in data.graph.links[[rare]].indices if is_common[other]]
    assert data.vectors.shape[1] == 50
    np.testing.assert_allclose(data.vectors[rare], data.vectors[neighbours].mean(axis=0), atol=1e-5)


def test_alignment_undoes_a_rotation():
    rng = np.random.default_rng(0)
    vectors, keys = rng.normal(size=(40, 5)).astype(np.float32), np.arange(40)
    turned = vectors @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
    np.testing.assert_allclose(aligned(keys, turned, Table.of(keys[:30], vectors[:30])), vectors, atol=1e-4)


@pytest.mark.parametrize(
    "event",
    [
        {"type": "follow", "followee": "star"},
        {"type": "like", "author": "star"},
        {"type": "post", "tags": "cats"},
        {"type": "post", "text": "猫"},
        {"type": "profile", "text": "Cats"},
    ],
)
def test_each_kind_of_cumulative_feature(tmp_path, event):
    data = data_of(tmp_path, [event | {"user": id, "follower": id} for id in "abc"] + [{"user": "d", "age": 30}])
    assert cumulative_features(data)[rows_of(data, "abcd")].toarray().tolist() == [[1], [1], [1], [0]]


@pytest.mark.parametrize("recipe", ["propagation", "beta", "gamma", "logistic"])
def test_recipes_by_name_learn_and_are_served_from_their_files(data, recipe, tmp_path):
    test = np.flatnonzero(data.labels.any(axis=1))[::3]
    labels = hiding(data.labels, test)
    fitted = fit_recipe(recipe, data, labels)
    assert measure(fitted.shares(test), data.labels[test], 0.05)["gender_auc"] > 0.75
    fitted.save(tmp_path)
    save_what_was_taught(tmp_path, data.graph.keys, labels)
    np.testing.assert_allclose(
        load_model(tmp_path).predict(data.graph.facts(labels, test), []), fitted.shares(test), atol=1e-6
    )


def test_the_cnn_says_that_it_needs_text(tmp_path):
    data = data_of(tmp_path, simulated(users=100, follows=500, events=0, labelled=1))
    with pytest.raises(TooLittleDataError, match="users with text"):
        fit_recipe("cnn", data, data.labels)


@pytest.mark.slow
def test_evaluation_trains_every_network_and_fills_the_papers_tables(data, shared_ray):
    evaluation = evaluate(job_on(data.journal))
    tables = {table.name: table for table in evaluation.tables}
    auc = {row["model"]: row["gender_auc"] for row in tables["summary"].records()}
    assert list(auc) == ["default", "CNN+MLP", "MLP", "CNN", "logistic regression"]
    assert min(auc["default"], auc["MLP"], auc["CNN+MLP"]) > 0.75
    assert auc["CNN"] > 0.7
    assert [len(tables[f"table_{n}"].rows) for n in range(1, 6)] == [5, 1, 4, 3, 2]
    assert all(value is not None for n in range(1, 6) for row in tables[f"table_{n}"].rows for value in row)
    assert len({row[1] for row in tables["table_4"].rows}) == 1  # alpha plays no part in the first step
    assert sum(row["users"] for row in tables["error_by_degree"].records()) == len(evaluation.labels) == 144
    page = render(evaluation)
    assert page.count("<svg") == 2
    assert page.count("<table>") == len(tables)
