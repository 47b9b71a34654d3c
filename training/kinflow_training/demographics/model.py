"""The default age and gender model, as the shards run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from kinflow_features.labels import SHARES
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.signal import Signal, UserFacts
from kinflow_streams.arrays import Array, Floats
from kinflow_training.demographics.head import head_logits, shares_from

WEIGHTS_FILE = "weights.safetensors"
SIGNALS = (Propagation.constant(),)


def dense_inputs(users: UserFacts, sums: Sequence[Floats]) -> Floats:
    """Degrees, and at each step of propagation the neighbours' mean scores and how many of them have one."""
    columns = [np.log1p(users.degrees)]
    for classes in SHARES:
        counts = sums[0][:, :, classes].sum(axis=2)
        columns += [np.log1p(counts), (sums[0][:, :, classes] / (counts[:, :, None] + 1)).reshape(len(counts), -1)]
    return np.hstack(columns, dtype=np.float32)


@dataclass(frozen=True)
class StreamedModel:
    version: str
    weights: dict[str, Array]
    signals: Sequence[Signal] = SIGNALS

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        shares = shares_from(head_logits(self.weights, dense_inputs(users, sums)).mean(axis=0))
        return shares * self.weights["trained"] * users.degrees.any(axis=1, keepdims=True)


def load_model(folder: Path, version: str) -> StreamedModel:
    return StreamedModel(version, load_file(folder / WEIGHTS_FILE))
