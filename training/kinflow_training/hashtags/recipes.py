"""Each recipe's vectors, trained from nothing in this process: for evaluation and for the gate's stand-ins."""

import numpy as np

from kinflow_training.hashtags.bag import PAPER_EPOCHS, word2vec_vectors
from kinflow_training.hashtags.skip_gram import pair_vectors, random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors


def recipe_vectors(recipe: str, sets: TagSets, dimensions: int, seed: int, epochs: int = PAPER_EPOCHS) -> TagVectors:
    """`bag` is the bag of hashtags of "Friendship Paradox and Hashtag Embedding in the Instagram Social Network", and
    trains for `epochs`. The others use its hashtag pairs.

    >>> from scipy import sparse
    >>> posts, tags = np.arange(200), ["beach", "sea", "ski", "snow"]
    >>> matrix = sparse.csr_array([[1, 1, 0, 0], [0, 0, 1, 1]] * 100)
    >>> vectors = recipe_vectors("pairs", TagSets(tags, np.arange(4), matrix, posts, posts, True), 8, seed=0)
    >>> [tags[row] for row in np.argsort(-vectors.cosines(["ski"]))[:2]]
    ['ski', 'snow']
    """
    known = sets.take_tags(np.flatnonzero(sets.posts >= MIN_POSTS))
    if recipe == "bag":
        vectors = word2vec_vectors(known, random_vectors(len(known.tags), dimensions, seed), seed, epochs)
    else:
        vectors = pair_vectors(known, dimensions, seed)
    return TagVectors(known.tags, known.keys, known.posts, vectors)
