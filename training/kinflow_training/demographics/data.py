"""What the recipes learn from. Each part is read or computed when a recipe first asks for it."""

from functools import cached_property

import numpy as np

from kinflow_features.labels import CLASSES, SHARES, one_hot
from kinflow_features.snapshot import Snapshot
from kinflow_streams.arrays import Floats, Ints, Mask
from kinflow_streams.journal.journal import Journal
from kinflow_training.demographics.corpus import Corpus
from kinflow_training.demographics.paper.emb import user_vectors
from kinflow_training.job import Job, TooLittleDataError

LEAST_LABELS = 20
_LEAST_IN_OTHER_CLASSES = 3


class Data:
    def __init__(self, job: Job, journal: Journal) -> None:
        self.job, self.journal = job, journal
        snapshot = Snapshot.load(journal)
        self.graph, self.labels = snapshot.graph, snapshot.labels
        self.has_links = self.graph.degrees.sum(axis=1) > 0

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.journal, self.job.folder / "corpus")

    @cached_property
    def has_text(self) -> Mask:
        return np.isin(self.graph.keys, self.corpus.users)

    @cached_property
    def vectors(self) -> Floats:
        """The paper's Emb; zeros for a user with no vector."""
        return user_vectors(self.graph, self.job.folder, self.job.seed)

    def learners(self, labels: Ints, has_input: Mask, input_name: str) -> tuple[Ints, Mask]:
        """The labelled users who have the input, shuffled; and for each share, whether its label can be learned."""
        users = np.random.default_rng(self.job.seed).permutation(np.flatnonzero(labels.any(axis=1) & has_input))
        counts = one_hot(labels[users]).sum(axis=0)
        by_label = [np.sort(counts[classes]) for classes in SHARES]
        learnable = [each.sum() >= LEAST_LABELS and each[:-1].sum() >= _LEAST_IN_OTHER_CLASSES for each in by_label]
        if not any(learnable):
            women, men = counts[SHARES[0]]
            raise TooLittleDataError(
                f"It needs {LEAST_LABELS} users with {input_name} and a gender or an age, "
                f"{_LEAST_IN_OTHER_CLASSES} of them outside the largest class. It has "
                f"{women:.0f} female, {men:.0f} male and {by_label[1].sum():.0f} with an age. Ingest more labels."
            )
        return users, np.repeat(learnable, CLASSES)
