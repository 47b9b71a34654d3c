"""The hashtag-pairs objective, skip-gram with negative sampling, over distinct weighted pairs."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kinflow_streams.arrays import Array, Floats, Ints, kernel, vectorised_kernel
from kinflow_streams.memory import release_memory
from kinflow_training.hashtags.tag_sets import TagSets

_PASSES = 30
_RATE, _WARM_RATE = 0.1, 0.03
_DRAWS_PER_PAIR, _LEAST_DRAWS = 0.03, 30_000  # in each pass
_NEGATIVES = 3
_NOISE_POWER = 0.2


def random_vectors(tags: int, dimensions: int, seed: int) -> Floats:
    return np.asarray((np.random.default_rng(seed).random((tags, dimensions), np.float32) - 0.5) / dimensions**0.5)


def pair_vectors(sets: TagSets, dimensions: int, seed: int) -> Floats:
    """Trained in this process, for evaluation and for the reranker's folds."""
    uppers = ((first, sparse.triu(block, first + 1)) for first, block in sets.co_occurrence())
    blocks = (np.stack([upper.row + first, upper.col, upper.data], dtype=np.int32) for first, upper in uppers)
    skip_gram = SkipGram(np.hstack([np.zeros((3, 0), np.int32), *blocks]), sets.posts)
    release_memory()
    vectors = random_vectors(len(sets.tags), dimensions, seed)
    for _ in skip_gram.passes(vectors, seed):
        pass
    return vectors


class SkipGram:
    """A tag has one vector, as input and as output. Then tags that go together end up close, which cosine ranking
    needs; with two vectors each, it would be tags that replace one another."""

    def __init__(self, pairs: Ints, posts: Ints, workers: int = 1, is_warm: bool = False) -> None:
        """`pairs` has a column for each unordered pair of this worker: the two tags and the posts that they share."""
        self._first, self._second, self._shared = pairs
        copies = np.rint(4 * posts**_NOISE_POWER).astype(np.int64)
        self._noise = np.repeat(np.arange(len(posts), dtype=np.int32), copies)
        self._total = int(self._shared.sum())
        self._draws = max(_DRAWS_PER_PAIR * len(self._shared), min(_LEAST_DRAWS / workers, self._total))
        self._rate = (_WARM_RATE if is_warm else _RATE) * min(workers, 8) ** 0.5  # averaging shrinks each one's steps

    def passes(self, vectors: Floats, seed: int, first: int = 0, rank: int = 0) -> Iterator[int]:
        """Trains in place, and yields the number of passes done after each."""
        for done in range(first, _PASSES):
            self._update(vectors, done, np.random.default_rng([seed, done, rank]))
            yield done + 1

    def _update(self, vectors: Floats, passes_done: int, rng: np.random.Generator) -> None:
        """One pass, in place, over pairs drawn in proportion to their posts."""
        rate = self._rate * (1 - passes_done / _PASSES)
        drawn = _draw(self._shared, self._draws / max(self._total, 1), rng.random(), int(self._draws) + 2)
        rng.shuffle(drawn)
        negatives = self._noise[rng.integers(len(self._noise), size=(len(drawn), 2, _NEGATIVES), dtype=np.int32)]
        _descend(vectors, self._first[drawn], self._second[drawn], negatives, np.float32(rate))


@kernel
def _draw(shared: Array, scale: float, due: float, room: int) -> Array:
    """Systematic sampling: each pair appears `shared * scale` times, give or take one."""
    drawn, count = np.empty(room, np.int64), 0
    for pair in range(len(shared)):
        due += shared[pair] * scale
        while due >= 1 and count < room:
            drawn[count] = pair
            count += 1
            due -= 1
    return drawn[:count]


@vectorised_kernel
def _descend(vectors: Array, first: Array, second: Array, negatives: Array, rate: np.float32) -> None:
    step = np.empty(vectors.shape[1], np.float32)
    for pair in range(len(first)):
        for side in range(2):
            tag, partner = (first[pair], second[pair]) if side else (second[pair], first[pair])
            step[:] = 0
            for k in range(_NEGATIVES + 1):
                other = negatives[pair, side, k - 1] if k else partner
                if other == tag:
                    continue
                dot = np.float32(0)
                for i in range(len(step)):
                    dot += vectors[tag, i] * vectors[other, i]
                pull = np.float32(rate * ((k == 0) - 1 / (1 + np.exp(min(-dot, np.float32(20))))))
                for i in range(len(step)):
                    step[i] += pull * vectors[other, i]
                for i in range(len(step)):
                    vectors[other, i] += pull * vectors[tag, i]
            for i in range(len(step)):
                vectors[tag, i] += step[i]
