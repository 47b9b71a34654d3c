"""The users on whom an evaluation is scored."""

from collections.abc import Sequence

import numpy as np

from kinflow_features.labels import hiding
from kinflow_streams.arrays import Floats, Mask
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.metrics import measure
from kinflow_training.demographics.model import teaches_minors

_SHARE = 0.3  # of the labelled users


class HeldOut:
    def __init__(self, data: Data) -> None:
        labelled = np.random.default_rng([data.job.seed, 1]).permutation(np.flatnonzero(data.labels.any(axis=1)))
        self.graph, self.users = data.graph, labelled[: round(_SHARE * len(labelled))]
        self.truth, self.training_labels = data.labels[self.users], hiding(data.labels, self.users)
        self._adult_rule = data.job.max_p_minor, teaches_minors(self.training_labels)

    def figures(
        self, shares: Floats | None, names: Sequence[str], among: Mask | slice = slice(None)
    ) -> list[float | None]:
        """`shares` has a row for each of the users. A figure that cannot be measured is None."""
        metrics = {} if shares is None else measure(shares[among], self.truth[among], *self._adult_rule)
        return [metrics.get(name) for name in names]

    def figure(self, shares: Floats | None, name: str = "gender_auc") -> float | None:
        return self.figures(shares, [name])[0]
