"""Trains the default model."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from kinflow_features.labels import SHARES, hiding, one_hot, shares_from
from kinflow_streams.arrays import Array, Floats, Ints
from kinflow_training.cards import Metrics
from kinflow_training.demographics.data import LEAST_LABELS, Data
from kinflow_training.demographics.default.graph_evidence import (
    WEIGHED_DIRECTIONS,
    AccountWeights,
    LabelsNearby,
    graph_inputs,
)
from kinflow_training.demographics.default.head import head_logits, members
from kinflow_training.demographics.default.head_network import FOLDS, PENALTIES, HeadNetwork
from kinflow_training.demographics.default.reasons import save_reasons
from kinflow_training.demographics.default.streamed_model import TEXT_MODEL_FILE, GraphSignals, StreamedModel
from kinflow_training.demographics.default.targets import Targets
from kinflow_training.demographics.default.text_evidence import TextLearner, TextModel
from kinflow_training.demographics.fitted import Validation
from kinflow_training.demographics.fitting import Course, fit, sampling_offset
from kinflow_training.demographics.model import shares_on
from kinflow_training.job import TooLittleDataError

_INPUT_FOLDS = 10


@dataclass(frozen=True)
class FittedDefault:
    data: Data
    labels: Ints
    model: StreamedModel
    text_model: TextModel | None
    validation: Validation
    metrics: Metrics

    def shares(self, rows: Ints) -> Floats:
        return shares_on(self.data.graph, self.model, self.labels, rows)

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        save_reasons(folder, self.model, self.data.graph, self.labels)
        if self.text_model:
            self.text_model.save(folder / TEXT_MODEL_FILE)


def fit_default(data: Data, labels: Ints) -> FittedDefault:
    """Every input of a training user comes from the other folds' labels, or the head would learn to read its answer."""
    users, learned = data.learners(labels, data.has_links | data.has_text, "follows or text")
    targets, folds = Targets.of(labels), np.array_split(np.arange(len(users)), _INPUT_FOLDS)
    blocks, signals, text_model = [], cast(GraphSignals, ()), None
    if data.has_links[users].sum() >= LEAST_LABELS // 2:
        blocks.append(np.vstack([_graph_inputs(data, targets, labels, users[fold]) for fold in folds]))
        signals = _signals(data, targets, labels)
    if data.has_text[users].sum() >= LEAST_LABELS // 2:
        writers = np.random.default_rng(data.job.seed).permutation(data.graph.keys[data.has_text])
        text = TextLearner(data.corpus, data.graph.keys[users], writers)
        if not (text.terms.nnz or blocks):
            raise TooLittleDataError("No word or tag is shared by three users, and too few have follows. Ingest more.")
        blocks.append(
            np.vstack([text.fit(targets, hiding(labels[users], fold)).inputs(text.terms[fold]) for fold in folds])
        )
        text_model = text.fit(targets, labels[users])
    head, held_out = _fit_head(data, blocks, labels[users])
    model = StreamedModel(head, learned, signals, text_model.score(data.corpus) if text_model else None)
    validation = Validation(users, held_out * learned)
    metrics = validation.metrics(labels, len(users), data.job.max_p_minor)
    return FittedDefault(data, labels, model, text_model, validation, metrics)


def _signals(data: Data, targets: Targets, labels: Ints) -> GraphSignals:
    return LabelsNearby(targets), *(AccountWeights.fit(data.graph, way, targets, labels) for way in WEIGHED_DIRECTIONS)


def _graph_inputs(data: Data, targets: Targets, labels: Ints, fold: Ints) -> Floats:
    others = hiding(labels, fold)
    sums = [data.graph.sums(signal, others, fold) for signal in _signals(data, targets, others)]
    return graph_inputs(data.graph.facts(others, fold), sums)[0]


def _fit_head(data: Data, blocks: list[Floats], labels: Ints) -> tuple[dict[str, Array], Floats]:
    """The members whose penalty validates best, and each user's shares from the one that did not train on them."""
    dense, fold = np.hstack(blocks, dtype=np.float32), np.arange(len(labels)) % FOLDS
    # Users with both sources also appear with only one, so that the model is calibrated for those who have only one.
    has_both = np.flatnonzero(np.all([block.any(axis=1) for block in blocks], axis=0) & (len(blocks) > 1))[::2]
    is_graph = np.arange(dense.shape[1]) < blocks[0].shape[1]
    rows = np.concatenate([np.arange(len(labels)), has_both, has_both])
    inputs = np.vstack([dense, dense[has_both] * is_graph, dense[has_both] * ~is_graph])
    order = np.random.default_rng(data.job.seed).permutation(len(rows))

    network = partial(HeadNetwork, dense.mean(axis=0), dense.std(axis=0), one_hot(labels).sum(axis=0), len(labels))
    course = Course(network, FOLDS, int(np.clip(len(rows), 600, 2400)), 0.01, 384, data.job.balanced)
    weights = fit(data.job, course, {"dense": inputs[order], "labels": labels[rows[order]], "fold": fold[rows[order]]})
    weights["bias"] += sampling_offset(course, labels)

    held_out = np.zeros((len(PENALTIES), len(labels), SHARES[-1].stop))
    for member in range(len(PENALTIES) * FOLDS):
        unseen = fold == member % FOLDS
        held_out[member // FOLDS, unseen] = shares_from(
            head_logits(members(weights, slice(member, member + 1)), dense[unseen])[0]
        )
    best = int((np.log(held_out + 1e-9) * one_hot(labels)).sum(axis=(1, 2)).argmax())
    return members(weights, slice(best * FOLDS, (best + 1) * FOLDS)), held_out[best]
