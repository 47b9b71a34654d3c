"""The age and gender training job."""

from functools import partial

import numpy as np
from safetensors.numpy import save_file

from kinflow_features.labels import CLASSES, one_hot
from kinflow_features.snapshot import Snapshot
from kinflow_streams.journal.journal import Journal
from kinflow_training.demographics.examples import take, write_parts
from kinflow_training.demographics.fitting import Course, fit
from kinflow_training.demographics.head_network import HeadNetwork
from kinflow_training.demographics.model import SIGNALS, WEIGHTS_FILE, dense_inputs
from kinflow_training.job import Job, TooLittleDataError
from kinflow_training.registry import Metrics

_FOLDS = 10
_LEAST_LABELS = 20


def train(job: Job, journal: Journal) -> Metrics:
    snapshot = Snapshot.load(journal)
    graph, labels = snapshot.graph, snapshot.labels
    users = np.random.default_rng(job.seed).permutation(np.flatnonzero(labels.any(axis=1) & graph.degrees.any(axis=1)))
    trained = (labels[users] > 0).sum(axis=0) >= _LEAST_LABELS
    if not trained.any():
        raise TooLittleDataError(f"It needs {_LEAST_LABELS} labelled users with follows, and has {len(users)}.")
    dense = []
    for fold in np.array_split(users, _FOLDS):
        others = labels.copy()
        others[fold] = 0
        dense.append(dense_inputs(graph.facts(others, fold), [graph.sums(signal, others)[fold] for signal in SIGNALS]))
    examples = {"dense": np.vstack(dense), "labels": labels[users]}
    write_parts(take(examples, slice(len(users) // 10)), job.folder / "validation", job.workers)
    write_parts(take(examples, slice(len(users) // 10, None)), job.folder / "training", job.workers)
    network = partial(
        HeadNetwork, examples["dense"].mean(0), examples["dense"].std(0), one_hot(labels[users]).sum(0), len(users)
    )
    weights = fit(job, Course(network, 1000, 0.01, 1024), job.folder / "training", job.folder / "validation")
    save_file(weights | {"trained": np.repeat(trained, CLASSES)}, job.output / WEIGHTS_FILE)
    return {"labelled_users": len(users)}
