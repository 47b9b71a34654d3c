"""Which kinds of evidence moved each user's scores. It is worked out once, at training, and costs the stream nothing.

The head is first shown an average user. Then the user's own inputs replace the average ones, kind by kind, and each
step's change of the score is kept. The two kinds that owe nothing to a neighbour's label come first, so they can be
shown alone where the others would point at one person.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from kinflow_features.labels import AGE, AGE_BUCKETS, GENDER, GENDERS, SHARES, known, shares_from
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.structures.table import MappedTable, Table
from kinflow_streams.arrays import Floats, Ints, Mask
from kinflow_training.demographics.default.graph_evidence import inputs_by_kind
from kinflow_training.demographics.default.head import head_logits
from kinflow_training.demographics.default.streamed_model import StreamedModel

KINDS = ("words", "links", "accounts", "friends", "friends_of_friends")
CROWD = 5  # the fewest people whose labels may stand behind a step
_OWN_KINDS = 2
_FILE = "reasons.safetensors"
_USERS_AT_ONCE = 20_000


class Reasons(msgspec.Struct, frozen=True):
    about: str  # the class whose probability is explained: `female`, or the likeliest age bucket
    start: float
    steps: dict[str, float | None]  # by kind; None where it is withheld


def save_reasons(folder: Path, model: StreamedModel, graph: FixedGraph, labels: Ints) -> None:
    """For each label a row holds the class, the start and the steps; or NaN, if the user has declared it."""
    has_text = model.text.has(graph.keys) if model.text else False
    users = np.flatnonzero(~known(labels).all(axis=1) & (graph.degrees.any(axis=1) | has_text))
    sums = [graph.sums(signal, labels, users).astype(np.float32) for signal in model.signals]
    rows = np.empty((len(users), len(SHARES), 2 + len(KINDS)), np.float32)
    for start in range(0, len(users), _USERS_AT_ONCE):
        some = slice(start, start + _USERS_AT_ONCE)
        facts = graph.facts(labels, users[some])
        kinds = inputs_by_kind(facts, [each[some] for each in sums]) if sums else []
        words = model.text.get(facts.keys) if model.text else np.zeros((len(facts.keys), 0), np.float32)
        stages = np.stack(list(_stages(model, [np.hstack(columns) for columns in kinds], words)), axis=2)
        for label, classes in enumerate(SHARES):
            about = stages[:, classes, -1].argmax(axis=1) * (label == AGE)
            path = stages[np.arange(len(about)), classes.start + about]
            rows[some, label] = np.column_stack([about, path[:, 0], np.diff(path)])
    if sums:
        is_linked = graph.degrees[users].any(axis=1, keepdims=True)
        rows[is_linked & ~_has_crowd(graph, labels)[users], 2 + _OWN_KINDS :] = np.nan
    rows[known(labels[users])] = np.nan
    Table.of(graph.keys[users], rows.reshape(len(users), len(SHARES) * rows.shape[2])).save(folder / _FILE)


def read_reasons(folder: Path, key: int) -> dict[str, Reasons]:
    """By label. It reads a few pages of the file, which has a row for nearly every user."""
    if not (folder / _FILE).exists():
        return {}
    table = MappedTable(folder / _FILE)
    place = np.searchsorted(table.keys, key)  # `Table.get` would index every key first
    if place == len(table.keys) or table.keys[place] != key:
        return {}
    row, found = table.values[place].reshape(len(SHARES), -1), {}
    for name, label, classes in (("gender", GENDER, GENDERS), ("age", AGE, AGE_BUCKETS)):
        about, start, *steps = (None if np.isnan(value) else value for value in row[label].tolist())
        if about is not None and start is not None:
            found[name] = Reasons(classes[int(about)], start, dict(zip(KINDS, steps, strict=True)))
    return found


def _stages(model: StreamedModel, graph_kinds: list[Floats], words: Floats) -> Iterator[Floats]:
    """The shares at the start and after each kind. A source that the user lacks is absent from the start."""
    own = np.hstack([*graph_kinds, words], dtype=np.float32)
    edges = np.cumsum([0, *(kind.shape[1] for kind in graph_kinds)])
    graph, text = slice(0, edges[-1]), slice(edges[-1], None)
    shown = np.zeros_like(own)
    for source in (graph, text):
        shown[own[:, source].any(axis=1), source] = model.head["mean"][source]
    steps = list(map(slice, edges[:-1], edges[1:])) or [slice(0)] * (len(KINDS) - 1)
    for columns in (slice(0), text, *steps):
        shown[:, columns] = own[:, columns]
        yield shares_from(head_logits(model.head, shown).mean(axis=0))


def _has_crowd(graph: FixedGraph, labels: Ints) -> Mask:
    """For each label: enough of the user's neighbours have declared it, and so have enough of one neighbour's."""
    has_enough = graph.links @ known(labels).astype(np.float32) >= CROWD
    return np.asarray(has_enough & (graph.links @ has_enough.astype(np.float32) > 0))
