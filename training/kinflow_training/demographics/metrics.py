"""How good a table of shares is, against labels that it did not see."""

import numpy as np
from sklearn.metrics import roc_auc_score

from kinflow_features.labels import AGE, GENDER, SHARES, known
from kinflow_streams.arrays import Floats, Ints
from kinflow_training.cards import Metrics
from kinflow_training.demographics.shares import or_even


def measure(shares: Floats, labels: Ints, max_p_minor: float, knows_minors: bool = True) -> Metrics:
    """Only the figures that these labels allow. A missing prediction counts as a wrong one."""
    metrics: Metrics = {}
    for label, name in ((GENDER, "gender"), (AGE, "age")):
        users = known(labels)[:, label]
        given, truth = shares[users][:, SHARES[label]], labels[users, label] - 1
        is_given, filled = given.any(axis=1), or_even(shares[users])[:, SHARES[label]]
        if not is_given.any():
            continue
        if label == GENDER and len(set(truth)) == 2:
            metrics["gender_auc"] = float(roc_auc_score(truth == 0, filled[:, 0]))
        metrics[f"{name}_accuracy"] = float((is_given & (given.argmax(axis=1) == truth)).mean())
        metrics[f"{name}_log_loss"] = float(-np.log(np.maximum(filled[np.arange(len(truth)), truth], 1e-9)).mean())
        if label == AGE:
            passes = knows_minors & is_given & (given[:, 0] <= max_p_minor)
            for group, members in (("minors", truth == 0), ("adults", truth > 0)):
                if members.any():
                    metrics[f"{group}_passing_as_adults"] = float(passes[members].mean())
    return metrics
