"""Emb, of "Large-scale Gender/Age Prediction of Tumblr Users": word2vec over each user and the users they follow."""

from pathlib import Path

import numpy as np
import polars as pl

from kinflow_features.scores.batch import FixedGraph
from kinflow_streams.arrays import Floats

DIMENSIONS, MIN_COUNT = 50, 5
_WORDS_TO_SEE, _MOST_EPOCHS = 3_000_000, 10
_USERS_AT_ONCE = 100_000


def user_vectors(graph: FixedGraph, folder: Path, seed: int) -> Floats:
    """A user named in too few sentences gets the mean of the neighbours' vectors, or zeros."""
    from gensim.models import Word2Vec

    vectors = np.zeros((len(graph.keys), DIMENSIONS), np.float32)
    sentences = folder / "sentences.txt"
    write_sentences(graph, sentences, np.random.default_rng(seed))
    model = Word2Vec(vector_size=DIMENSIONS, min_count=MIN_COUNT, sg=1, workers=1, seed=seed)
    model.build_vocab(corpus_file=str(sentences))
    if not len(model.wv):
        return vectors
    epochs = int(np.clip(_WORDS_TO_SEE // model.corpus_total_words, 1, _MOST_EPOCHS))
    model.train(corpus_file=str(sentences), total_words=model.corpus_total_words, epochs=epochs)
    vectors[np.array(model.wv.index_to_key, np.int64)] = model.wv.vectors
    has_own = vectors.any(axis=1)
    links = graph.links[np.flatnonzero(~has_own)]
    vectors[~has_own] = links @ vectors / np.maximum(links @ has_own, 1)[:, None]
    return vectors


def write_sentences(graph: FixedGraph, path: Path, rng: np.random.Generator) -> None:
    """One shuffled line of row numbers for each user who follows anyone."""
    followers = rng.permutation(np.flatnonzero(np.diff(graph.follows.indptr)))
    with path.open("wb") as file:
        for start in range(0, len(followers), _USERS_AT_ONCE):
            users = followers[start : start + _USERS_AT_ONCE]
            follows = graph.follows[users].tocoo()
            words = pl.DataFrame(
                {
                    "line": np.concatenate([np.arange(len(users)), follows.row]),
                    "user": np.concatenate([users, follows.col]),
                }
            )
            lines = (
                words[rng.permutation(len(words))].group_by("line").agg(pl.col("user").cast(pl.String).str.join(" "))
            )
            lines.sort("line").select("user").write_csv(file, include_header=False, quote_style="never")
