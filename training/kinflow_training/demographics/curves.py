"""A version's ROC and calibration curves, from its validation users, for the console to draw."""

from pathlib import Path

import msgspec
import numpy as np
from sklearn.metrics import roc_curve

from kinflow_features.labels import AGE, GENDER, SHARES
from kinflow_streams.arrays import Floats, Ints

_FIRST_CLASSES = {"female": GENDER, "minor": AGE}
_POINTS, _BINS = 200, 10
_LEAST_IN_BIN = 10  # a smaller one would tell of single users


def save_curves(shares: Floats, labels: Ints, folder: Path) -> None:
    """A curve is left out unless users of both its classes have a prediction."""
    roc, calibration = {}, {}
    for name, label in _FIRST_CLASSES.items():
        given = shares[:, SHARES[label]]
        users = (labels[:, label] > 0) & (given.sum(axis=1) > 0)
        truth, chances = labels[users, label] == 1, given[users, 0].astype(np.float64)
        if len(set(truth)) < 2:
            continue
        false, true, _ = roc_curve(truth, chances)
        kept = np.unique(np.linspace(0, len(false) - 1, _POINTS).astype(int))
        roc[name] = {"false_positive": false[kept].round(4).tolist(), "true_positive": true[kept].round(4).tolist()}
        bins = np.array_split(np.argsort(chances), min(max(len(truth) // _LEAST_IN_BIN, 1), _BINS))
        calibration[name] = {
            "predicted": [round(float(chances[members].mean()), 4) for members in bins],
            "observed": [round(float(truth[members].mean()), 4) for members in bins],
            "users": [len(members) for members in bins],
        }
    (folder / "curves.json").write_bytes(msgspec.json.encode({"roc": roc, "calibration": calibration}))
