"""Holds a new age and gender model against the class shares and the champion, on users that neither trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinflow_features.labels import AGE, GENDER, SHARES, hiding, known
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints
from kinflow_training.cards import Check
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.default.streamed_model import TEXT_MODEL_FILE, StreamedModel
from kinflow_training.demographics.default.text_evidence import TextModel
from kinflow_training.demographics.fitted import Validation
from kinflow_training.demographics.model import ServedModel, load_model, shares_on
from kinflow_training.demographics.shares import class_shares, filled
from kinflow_training.gate import Measure

_FILE = "validation.safetensors"
_MOST_RECORDED = 50_000
_ENOUGH_NEWCOMERS = 500
_HIDDEN_AT_ONCE = 0.1  # of the labels, as in the new model's own validation
_BY_LABEL = {GENDER: Measure("gender log loss", is_loss=True), AGE: Measure("age log loss", is_loss=True)}


def record(validation: Validation, data: Data, folder: Path) -> None:
    """For the day that this version is the champion. Keys are hashes, so the lowest are a fair and lasting sample."""
    table = Table.of(data.graph.keys[validation.rows], validation.shares)
    Table(table.keys[:_MOST_RECORDED], table.values[:_MOST_RECORDED]).save(folder / _FILE)


def judge(validation: Validation, data: Data, champion: Path | None) -> list[Check]:
    labels = data.labels[validation.rows]
    guess = class_shares(labels, np.float64)
    own, trivial = (_losses(shares, labels, guess) for shares in (validation.shares, np.zeros_like(validation.shares)))
    checks = [Measure("log loss", is_loss=True).against_trivial_guess(own.sum(axis=1), trivial.sum(axis=1))]
    if champion:
        places, shares = _champions_shares(champion, data, validation.rows)
        own, champions = own[places], _losses(shares, labels[places], guess)
        for label, measure in _BY_LABEL.items():
            if known(labels)[:, label].any():
                users = known(labels[places])[:, label]
                checks.append(measure.against_champion(champion.name, own[users, label], champions[users, label]))
    return checks


def _losses(shares: Floats, labels: Ints, guess: Floats) -> Floats:
    """For each user and label; 0 where they lack it. A missing prediction is scored as the trivial guess."""
    shares, losses = filled(shares, guess), np.zeros((len(labels), len(SHARES)))
    for label, classes in enumerate(SHARES):
        users = np.flatnonzero(labels[:, label])
        losses[users, label] = -np.log(np.maximum(shares[:, classes][users, labels[users, label] - 1], 1e-6))
    return losses


def _champions_shares(folder: Path, data: Data, rows: Ints) -> tuple[Ints, Floats]:
    """The places in `rows` of those whom it can answer for without having seen their label, and its answers.

    It scores those who were labelled after its training as it would today. While they are few, the answers that it
    recorded in its own validation count too; those say how good it was, and cannot show that it has aged.
    """
    model, keys = load_model(folder), data.graph.keys[rows]
    newcomers = np.flatnonzero(~model.taught.has(keys))
    shares = _score_today(model, folder, data, rows[newcomers])
    if len(newcomers) >= _ENOUGH_NEWCOMERS or not (folder / _FILE).exists():
        return newcomers, shares
    recorded = Table.load(folder / _FILE)
    others = np.flatnonzero(recorded.has(keys))
    return np.concatenate([newcomers, others]), np.vstack([shares, recorded.get(keys[others])])


def _score_today(served: ServedModel, folder: Path, data: Data, rows: Ints) -> Floats:
    """Each user's label is hidden while they are scored, since it would come back to them through their neighbours."""
    model, graph = served.model, data.graph
    if len(rows) and isinstance(model, StreamedModel) and model.text:
        model = replace(model, text=TextModel.load(folder / TEXT_MODEL_FILE).score(data.corpus, graph.keys[rows]))
    shares, size = np.zeros((len(rows), SHARES[-1].stop)), int(_HIDDEN_AT_ONCE * data.labels.any(axis=1).sum()) + 1
    for start in range(0, len(rows), size):
        fold = rows[start : start + size]
        shares[start : start + size] = shares_on(graph, model, hiding(data.labels, fold), fold)
    return shares
