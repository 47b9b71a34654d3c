"""What a user's words and tags say about them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file
from scipy import linalg, sparse

from kinflow_features.labels import known
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats, Ints, Keys
from kinflow_training.demographics.corpus import Corpus
from kinflow_training.demographics.default.ridge import ridge
from kinflow_training.demographics.default.targets import LABEL_OF_TARGET, Targets
from kinflow_training.demographics.vocabulary import Vocabulary

TEXT_INPUTS = 2 + 2 * len(LABEL_OF_TARGET)
_TOPICS, _TOPIC_SAMPLE = 64, 3000
_WORD_PENALTY, _TOPIC_PENALTY = 0.3, 3.0


@dataclass(frozen=True, eq=False)
class TextModel:
    """Two linear models, on terms and on topics, folded into one row of weights for each term."""

    vocabulary: Vocabulary
    weights: Floats
    offset: Floats

    @classmethod
    def load(cls, path: Path) -> "TextModel":
        stored = load_file(path)
        return cls(Vocabulary(stored["terms"], stored["rarity"]), stored["weights"], stored["offset"])

    def save(self, path: Path) -> None:
        terms = {"terms": self.vocabulary.terms, "rarity": self.vocabulary.rarity}
        save_file({**terms, "weights": np.ascontiguousarray(self.weights), "offset": self.offset}, path)

    def inputs(self, terms: sparse.csr_array) -> Floats:
        """Zeros for a user with no known term."""
        distinct = np.diff(terms.indptr)[:, None]
        inputs = np.hstack([np.log1p(distinct), np.ones_like(distinct), terms @ self.weights - self.offset])
        return np.where(distinct > 0, inputs, 0).astype(np.float32)

    def score(self, corpus: Corpus, only: Keys | None = None) -> Table:
        """The inputs of everyone, or of `only` these users, with a known term."""
        keys, rows = [np.zeros(0, np.int64)], [np.zeros((0, TEXT_INPUTS), np.float32)]
        for counts in corpus.term_counts(only):
            users = counts["user"].unique().to_numpy()
            inputs = self.inputs(self.vocabulary.matrix(counts, users))
            keys.append(users[inputs[:, 0] > 0])
            rows.append(inputs[inputs[:, 0] > 0])
        return Table.of(np.concatenate(keys), np.vstack(rows))


class TextLearner:
    """Does once what needs no labels, so that `fit` can be repeated for each fold."""

    def __init__(self, corpus: Corpus, users: Keys, writers: Keys) -> None:
        """`users` are those to learn from. Topics come from the first `writers`, labelled or not."""
        sample = writers[:_TOPIC_SAMPLE]
        counts = pl.concat(corpus.term_counts(np.concatenate([users, sample])))
        self.vocabulary = Vocabulary.of(counts)
        self.terms = self.vocabulary.matrix(counts, users)
        self._basis, self._centre = _topic_basis(self.vocabulary.matrix(counts, sample))
        self._topics = self.terms @ self._basis - self._centre

    def fit(self, targets: Targets, labels: Ints) -> TextModel:
        """`labels` has a row for each of the users."""
        rows = np.flatnonzero(labels.any(axis=1) & (np.diff(self.terms.indptr) > 0))
        wanted, given = targets.get(labels[rows]), known(labels[rows])[:, LABEL_OF_TARGET]
        by_term, _ = ridge(self.terms[rows], wanted, given, [_WORD_PENALTY])
        by_topic, _ = ridge(self._topics[rows], wanted, given, [_TOPIC_PENALTY])
        offset = np.concatenate([np.zeros(by_term.shape[1], np.float32), self._centre @ by_topic])
        return TextModel(self.vocabulary, np.hstack([by_term, self._basis @ by_topic]), offset)


def _topic_basis(terms: sparse.csr_array) -> tuple[Floats, Floats]:
    """The leading principal directions, fading out around number `_TOPICS`, and the mean row's place along them.

    They are exact: the spectrum of text is so flat that randomised methods miss them.
    """
    gram = (terms @ terms.T).toarray()
    gram += gram.mean() - gram.mean(axis=0) - gram.mean(axis=1)[:, None]
    # Users who wrote little count for less, and a user's likeness to themselves, which is mostly noise, not at all.
    trust = np.diff(terms.indptr).astype(np.float32)[:, None] ** 0.25
    count = min(2 * _TOPICS, len(gram))
    likeness = (gram - np.diag(gram.diagonal())) * trust * trust.T
    mixes = linalg.eigh(likeness, subset_by_index=[len(gram) - count, len(gram) - 1])[1] * trust
    mixes -= mixes.mean(axis=0)
    sizes = np.einsum("ij,ij->j", mixes, gram @ mixes)
    fade = (1 + (np.arange(count)[::-1] / _TOPICS) ** 4) ** -0.5 * (sizes > 1e-4)
    basis = (terms.T @ (mixes * fade / np.sqrt(np.maximum(sizes, 1e-4)))).astype(np.float32)
    return basis, (terms @ basis).mean(axis=0)
