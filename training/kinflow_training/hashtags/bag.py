"""The bag of hashtags of "Friendship Paradox and Hashtag Embedding in the Instagram Social Network".

It is gensim's CBOW, with each post as a sentence.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kinflow_features.state.hashtags import MAX_PAIRED_TAGS
from kinflow_streams.arrays import Floats
from kinflow_training.hashtags.tag_sets import TagSets

PAPER_EPOCHS = 50


class _Sentences:
    def __init__(self, sets: TagSets) -> None:
        self._sets = sets

    def __iter__(self) -> Iterator[list[int]]:
        starts, tags = self._sets.matrix.indptr.tolist(), self._sets.matrix.indices
        return (tags[start:end].tolist() for start, end in pairwise(starts) if end - start > 1)


def word2vec_vectors(
    sets: TagSets, start: Floats, seed: int, epochs: int = PAPER_EPOCHS, skip_gram: bool = False
) -> Floats:
    """Trained from the `start` vectors. With `skip_gram` it is the paper's own way to train hashtag pairs."""
    from gensim.models import Word2Vec  # the other recipes never load it

    model = Word2Vec(
        vector_size=start.shape[1],
        window=MAX_PAIRED_TAGS,
        min_count=0,
        sg=int(skip_gram),
        shrink_windows=False,
        workers=1,
        seed=seed,
    )
    model.build_vocab_from_freq({row: max(int(posts), 1) for row, posts in enumerate(sets.posts)})
    rows = np.array(model.wv.index_to_key)
    model.wv.vectors[:] = start[rows]
    model.train(_Sentences(sets), total_words=sets.matrix.nnz, epochs=epochs)
    return np.asarray(model.wv.vectors[np.argsort(rows)])
