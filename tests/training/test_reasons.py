"""The reasons behind a score, with the stored home's trained model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from kinflow_features.labels import AGE_BUCKETS
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.structures.table import Table
from kinflow_streams.key_index import KeyIndex
from kinflow_training.demographics.default.reasons import CROWD, KINDS, read_reasons, save_reasons
from kinflow_training.demographics.default.streamed_model import StreamedModel
from kinflow_training.purging import purge_models
from kinflow_training.registry import DEMOGRAPHICS, Registry
from support.programs import FIXTURES

WOMAN, MAN = (1, 2, 20), (2, 5, 50)
LONER, HUB, WRITER, POPULAR, STAR = range(5)
CLIQUE, LEAVES = range(5, 6 + CROWD), range(20, 20 + CROWD)


@pytest.fixture(scope="module")
def model():
    stored = StreamedModel.load(Registry(FIXTURES / "format-1/home/models").promoted(DEMOGRAPHICS))
    return replace(stored, text=Table.of(np.array([LONER, WRITER]), stored.text.values[:2]))


def network(hub=WOMAN):
    """The loner knows the hub alone. The star's labelled friends know nobody else but the hub."""
    follows = [(LONER, HUB), *((a, b) for a in (HUB, POPULAR, *CLIQUE) for b in CLIQUE if a != b)]
    follows += [(STAR, leaf) for leaf in LEAVES] + [(leaf, HUB) for leaf in LEAVES]
    matrix = sparse.csr_array((np.ones(len(follows), np.float32), tuple(zip(*follows, strict=True))), shape=(30, 30))
    labels = np.zeros((30, 3), np.int64)
    labels[HUB], labels[CLIQUE], labels[LEAVES] = hub, WOMAN, MAN
    labels[CLIQUE[0], 1:] = 0
    return FixedGraph(np.arange(30), matrix), labels


def test_the_steps_add_up_to_the_score(model, tmp_path):
    graph, labels = network()
    save_reasons(tmp_path, model, graph, labels)
    users = np.array([POPULAR, WRITER])
    scores = model.predict(graph.facts(labels, users), [graph.sums(each, labels, users) for each in model.signals])
    for user, shares in zip(users, scores, strict=True):
        gender, age = read_reasons(tmp_path, user).values()
        assert gender.start + sum(gender.steps.values()) == pytest.approx(shares[0], abs=1e-5)
        assert age.start + sum(age.steps.values()) == pytest.approx(shares[2:].max(), abs=1e-5)
        assert (gender.about, age.about) == ("female", AGE_BUCKETS[shares[2:].argmax()])
    moved = [[kind for kind, step in read_reasons(tmp_path, user)["gender"].steps.items() if step] for user in users]
    assert moved == [list(KINDS[1:]), ["words"]]
    assert list(read_reasons(tmp_path, CLIQUE[0])) == ["age"]  # the gender is declared
    assert [read_reasons(tmp_path, key) for key in (HUB, 29, -1, 2**62)] == [{}] * 4


@pytest.mark.parametrize("user", [LONER, STAR])
def test_nothing_that_is_stored_depends_on_one_neighbours_label(model, tmp_path, user):
    found, scores, users = [], [], np.array([user])
    for hub in (WOMAN, MAN):
        graph, labels = network(hub)
        save_reasons(tmp_path, model, graph, labels)
        found.append(read_reasons(tmp_path, user)["gender"])
        sums = [graph.sums(each, labels, users) for each in model.signals]
        scores.append(model.predict(graph.facts(labels, users), sums)[0, 0])
    assert scores[0] != scores[1]
    assert found[0] == found[1]
    assert [kind for kind, step in found[0].steps.items() if step is None] == list(KINDS[2:])


@pytest.mark.parametrize("source", ["graph", "text"])
def test_a_model_with_one_source_credits_only_that(model, tmp_path, source):
    width = model.text.values.shape[1]
    kept = slice(None, -width) if source == "graph" else slice(-width, None)
    head = model.head | {name: model.head[name][kept] for name in ("mean", "scale")}
    head |= {name: model.head[name][:, kept] for name in ("hidden", "bypass")}
    part = replace(model, head=head, **({"text": None} if source == "graph" else {"signals": ()}))
    save_reasons(tmp_path, part, *network())
    moved = [kind for kind, step in read_reasons(tmp_path, LONER)["gender"].steps.items() if step]
    assert moved == (["links"] if source == "graph" else ["words"])


def test_a_network_in_which_everyone_has_declared_has_none(model, tmp_path):
    graph, labels = network()
    save_reasons(tmp_path, model, graph, labels * 0 + WOMAN)
    assert read_reasons(tmp_path, LONER) == {}


def test_a_purge_removes_an_erased_users_reasons(model, tmp_path):
    registry, files = Registry(tmp_path / "models"), tmp_path / "files"
    files.mkdir()
    save_reasons(files, model, *network())
    folder = registry.folder(DEMOGRAPHICS, registry.add(DEMOGRAPHICS, "default", 1, {}, files).version)
    purge_models(registry, KeyIndex.of(np.array([POPULAR])), KeyIndex())
    assert [bool(read_reasons(folder, user)) for user in (POPULAR, LONER)] == [False, True]
