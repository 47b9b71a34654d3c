"""The trained reranker, run in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Array, Floats
from kinflow_training.hashtags.reranking.candidates import MOST_GIVEN, Candidates
from kinflow_training.hashtags.reranking.past_posts import PastPosts
from kinflow_training.hashtags.statistics import Statistics
from kinflow_training.hashtags.vectors import TagVectors

Weights = dict[str, Array]

_FILES = ("past-posts.safetensors", "ranker.safetensors", "set-network.safetensors")
_SET_NETWORK_WEIGHT = 0.35


@dataclass(frozen=True, eq=False)
class Reranker:
    candidates: Candidates
    ranker: Weights
    set_network: Weights  # empty where there were too few posts for it

    @classmethod
    def load(cls, folder: Path, vectors: TagVectors) -> "Reranker | None":
        if not (folder / _FILES[0]).exists():
            return None
        past, ranker, set_network = (load_file(folder / name) for name in _FILES)
        return cls(Candidates(vectors, PastPosts(**past)), ranker, set_network)

    def save(self, folder: Path) -> None:
        for name, arrays in zip(_FILES, (vars(self.candidates.past), self.ranker, self.set_network), strict=True):
            save_file({key: np.ascontiguousarray(array) for key, array in arrays.items()}, folder / name)

    def scores(
        self, given: Sequence[str], statistics: Statistics, extra: Sequence[str] = (), prefix: str = ""
    ) -> dict[str, float]:
        """Each candidate's chance of being the one tag that is missing."""
        given = given[:MOST_GIVEN]
        names, features = self.candidates.describe(given, statistics, extra, prefix)
        if not names:
            return {}
        scores = _forward(self.ranker, features)[:, 0]
        if self.set_network:
            self._blend(scores, names, given)
        return dict(zip(names, np.exp(scores - np.logaddexp.reduce(scores)).tolist(), strict=True))

    def _blend(self, scores: Floats, names: Sequence[str], given: Sequence[str]) -> None:
        """The set network reorders the candidates that it knows, within the chance that the ranker gave them."""
        network, rows = self.set_network, self.candidates.vectors.rows
        asked, offered = (network["places"][[rows.get(tag, -1) for tag in tags]] for tags in (given, names))
        asked, is_known = asked[asked >= 0], offered >= 0
        if not len(asked) or not is_known.any():
            return
        whole = network["inputs"][asked].sum(axis=0) / len(asked) ** 0.5
        second = (
            network["outputs"][offered[is_known]] @ (whole + _forward(network, whole))
            + network["bias"][offered[is_known]]
        )
        second += np.logaddexp.reduce(scores[is_known]) - np.logaddexp.reduce(second)
        scores[is_known] += _SET_NETWORK_WEIGHT * len(asked) / len(given) * (second - scores[is_known])


def _forward(weights: Weights, inputs: Floats) -> Floats:
    """Linear layers named `weight0`, `bias0` and so on, with a ReLU between each two."""
    layer = 0
    while f"weight{layer}" in weights:
        inputs = (np.maximum(inputs, 0) if layer else inputs) @ weights[f"weight{layer}"].T + weights[f"bias{layer}"]
        layer += 1
    return inputs
