"""Each fits on some users, and gives logits for all."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from kinflow_features.labels import CLASSES, SHARES
from kinflow_streams.arrays import Floats, Ints, spans
from kinflow_training.demographics.examples import Examples
from kinflow_training.demographics.fitting import Course, as_tensors, fit, sampling_offset
from kinflow_training.demographics.paper.networks import WORD_BUCKETS, PaperNetwork
from kinflow_training.job import Job

VALIDATION_FOLDS = 10  # every tenth user validates, starting with the first
MOST_WORDS = 512
_UNSEEN_CLASS = -10.0
_EPOCHS = 20

LOGISTIC = "logistic regression"
ESTIMATORS: dict[str, Callable[[], Any]] = {
    LOGISTIC: partial(LogisticRegression, max_iter=300),
    "gradient boosting": partial(
        HistGradientBoostingClassifier, learning_rate=0.05, l2_regularization=1, early_stopping=False, random_state=0
    ),
    "linear SVM": partial(LinearSVC, C=0.1, random_state=0),
}


def estimator_logits(name: str, inputs: sparse.csr_array | Floats, labels: Ints, users: Ints) -> Floats:
    training = np.delete(users, slice(None, None, VALIDATION_FOLDS))
    logits = np.full((len(labels), sum(CLASSES)), _UNSEEN_CLASS, np.float32)
    for label, classes in enumerate(SHARES):
        rows = training[labels[training, label] > 0]
        if len(set(labels[rows, label])) > 1:
            estimator = ESTIMATORS[name]().fit(inputs[rows], labels[rows, label])
            scores = estimator.decision_function(inputs)
            scores = np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
            logits[:, classes.start + estimator.classes_ - 1] = scores
    return logits


def network_logits(job: Job, dense: Floats | None, words: pl.Series | None, labels: Ints, users: Ints) -> Floats:
    """`dense` feeds the MLP and `words`, a list of keys for every user, the CNN."""

    def inputs(rows: Ints) -> Examples:
        examples = {} if dense is None else {"dense": dense[rows]}
        return examples if words is None else examples | {"words": _padded(words[rows])}

    build = partial(PaperNetwork, 0 if dense is None else dense.shape[1], words is not None)
    batch = 128 if words is None else 32
    steps = int(np.clip(_EPOCHS * len(users) // batch, 200, 4000))
    course = Course(build, VALIDATION_FOLDS, steps, 0.003, batch, job.balanced)
    examples = inputs(users) | {"labels": labels[users], "fold": np.arange(len(users)) % VALIDATION_FOLDS}
    weights, network = fit(job, course, examples), build().eval()
    network.load_state_dict(as_tensors(weights))
    with torch.no_grad():
        batches = (inputs(rows) for rows in np.array_split(np.arange(len(labels)), len(labels) // 512 + 1))
        logits = [network(**as_tensors(some))[0].numpy() for some in batches]
    return np.asarray(np.vstack(logits) + sampling_offset(course, labels[users]))


def _padded(words: pl.Series) -> Ints:
    lengths = words.list.len().fill_null(0).to_numpy().astype(np.int64)
    padded = np.zeros((len(words), MOST_WORDS), np.int16)
    padded.flat[spans(np.arange(len(words)) * MOST_WORDS, lengths)] = (
        words.explode().drop_nulls().to_numpy() % (WORD_BUCKETS - 1) + 1
    )
    return padded
