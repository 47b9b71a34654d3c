"""Loads a stored age and gender model for the shards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinflow_features.labels import AGE, CLASSES, known
from kinflow_features.scores.batch import FixedGraph
from kinflow_features.scores.signal import Signal, UserFacts
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints, Keys
from kinflow_training.demographics.default.streamed_model import StreamedModel

SHARES_FILE, EMBEDDING_FILE = "shares.safetensors", "user-vectors.safetensors"
_TAUGHT_FILE, _MINORS_FILE = "taught.safetensors", "labelled-minors.txt"
_LEAST_MINORS = 5


@dataclass(frozen=True)
class SnapshotModel:
    """The scores that a recipe gave when it was trained."""

    shares: Table
    signals = ()

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        return self.shares.get(users.keys)


@dataclass(frozen=True)
class ServedModel:
    """A model has seen its training users' labels, and would hand one back as its own guess after an `unlabel`."""

    version: str
    model: SnapshotModel | StreamedModel
    taught: Table  # whether it saw each user's gender, and their age
    knows_minors: bool

    @property
    def signals(self) -> Sequence[Signal]:
        return self.model.signals

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        return np.where(np.repeat(self.taught.get(users.keys), CLASSES, axis=1), 0, self.model.predict(users, sums))


def shares_on(graph: FixedGraph, model: SnapshotModel | StreamedModel, labels: Ints, rows: Ints) -> Floats:
    """What the shards would compute for these users, if they held this graph and these labels."""
    return model.predict(graph.facts(labels, rows), [graph.sums(signal, labels, rows) for signal in model.signals])


def teaches_minors(labels: Ints) -> bool:
    """Unless its training labels did, a model passes nobody as an adult."""
    return _minors(labels) >= _LEAST_MINORS


def _minors(labels: Ints) -> int:
    return int((labels[:, AGE] == 1).sum())


def save_what_was_taught(folder: Path, keys: Keys, labels: Ints) -> int:
    """Returns the number of minors."""
    labelled, minors = labels.any(axis=1), _minors(labels)
    Table.of(keys[labelled], known(labels[labelled]).astype(np.float32)).save(folder / _TAUGHT_FILE)
    (folder / _MINORS_FILE).write_text(str(minors))
    return minors


def refreshed_text_file(text_folder: Path, model_folder: Path) -> Path:
    """Named after the model, since no other can read it."""
    return text_folder / f"{model_folder.name}.safetensors"


def load_model(folder: Path, text_folders: Sequence[Path] = ()) -> ServedModel:
    """With the first text scores that were made for it."""
    model: SnapshotModel | StreamedModel
    if (folder / SHARES_FILE).exists():
        model = SnapshotModel(Table.load(folder / SHARES_FILE))
    else:
        model = StreamedModel.load(folder)
        if refreshed := next(filter(Path.exists, (refreshed_text_file(each, folder) for each in text_folders)), None):
            model = replace(model, text=Table.load(refreshed))
    knows_minors = int((folder / _MINORS_FILE).read_text()) >= _LEAST_MINORS
    return ServedModel(folder.name, model, Table.load(folder / _TAUGHT_FILE), knows_minors)
