"""Turns a classifier's scores into probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from kinflow_features.labels import SHARES, shares_from
from kinflow_streams.arrays import Floats, Ints


def calibrated(logits: Floats, labels: Ints, validation: Ints) -> Floats:
    """Shares, after a temperature and a shift for each class that are fitted on the validation users.

    The temperature is positive, so the ranking of users is the classifier's own.
    """
    adjusted = []
    for label, classes in enumerate(SHARES):
        rows = validation[labels[validation, label] > 0]
        scores, truth = logits[rows][:, classes].astype(np.float64), labels[rows, label] - 1
        fitted = minimize(_loss, np.zeros(1 + scores.shape[1]), (scores, truth), "L-BFGS-B").x
        adjusted.append(np.exp(fitted[0]) * logits[:, classes] + fitted[1:])
    return shares_from(np.hstack(adjusted))


def _loss(parameters: Floats, scores: Floats, truth: Ints) -> float:
    log_shares = log_softmax(np.exp(parameters[0]) * scores + parameters[1:], axis=1)
    return float(parameters @ parameters / 2 - log_shares[np.arange(len(truth)), truth].sum())
