"""The default model as the shards run it. Training builds its inputs with the same code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_features.labels import CLASSES, shares_from
from kinflow_features.scores.signal import UserFacts
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Array, Floats, Mask
from kinflow_training.demographics.default.graph_evidence import (
    WEIGHED_DIRECTIONS,
    AccountWeights,
    LabelsNearby,
    graph_inputs,
)
from kinflow_training.demographics.default.head import head_logits
from kinflow_training.demographics.default.targets import Targets

TEXT_MODEL_FILE, TEXT_INPUTS_FILE = "text-model.safetensors", "text-inputs.safetensors"
_HEAD_FILE, _TARGETS_FILE = "head.safetensors", "targets.safetensors"

GraphSignals = tuple[LabelsNearby, *tuple[AccountWeights, ...]] | tuple[()]


@dataclass(frozen=True, eq=False)
class StreamedModel:
    head: dict[str, Array]
    learned: Mask  # for each share: its label had enough examples
    signals: GraphSignals  # none, if it was trained without a graph
    text: Table | None

    @classmethod
    def load(cls, folder: Path) -> "StreamedModel":
        head, signals = load_file(folder / _HEAD_FILE), cast(GraphSignals, ())
        if (folder / _TARGETS_FILE).exists():
            weights = (
                AccountWeights(way, Table.load(folder / f"{way.value}.safetensors")) for way in WEIGHED_DIRECTIONS
            )
            signals = (LabelsNearby(Targets(**load_file(folder / _TARGETS_FILE))), *weights)
        text = Table.load(folder / TEXT_INPUTS_FILE) if (folder / TEXT_INPUTS_FILE).exists() else None
        return cls(head, head.pop("learned"), signals, text)

    def save(self, folder: Path) -> None:
        save_file(self.head | {"learned": self.learned}, folder / _HEAD_FILE)
        for signal in self.signals:
            if isinstance(signal, LabelsNearby):
                save_file(vars(signal.targets), folder / _TARGETS_FILE)
            else:
                signal.table.save(folder / f"{signal.direction.value}.safetensors")
        if self.text:
            self.text.save(folder / TEXT_INPUTS_FILE)

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        blocks, has_evidence = [], np.zeros((len(users.keys), len(CLASSES)), bool)
        if self.signals:
            inputs, has_evidence = graph_inputs(users, sums)
            blocks.append(inputs)
        if self.text:
            blocks.append(self.text.get(users.keys))
            has_evidence |= blocks[-1][:, :1] > 0
        shares = shares_from(head_logits(self.head, np.hstack(blocks)).mean(axis=0))
        return np.asarray(shares * self.learned * np.repeat(has_evidence, CLASSES, axis=1))
