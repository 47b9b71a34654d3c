"""The hashtag-pairs objective, skip-gram with negative sampling, over distinct weighted pairs."""

import numpy as np

from kinflow_streams.arrays import Array, Floats, Ints, kernel, vectorised_kernel

_NEGATIVES = 3
_NOISE_POWER = 0.2


class SkipGram:
    """A tag has one vector, as input and as output. Then tags that go together end up close, which cosine ranking
    needs; with two vectors each, it would be tags that replace one another."""

    def __init__(self, first: Ints, second: Ints, shared: Ints, posts: Ints) -> None:
        """Each unordered pair once, with the posts that it shares; and each tag's posts."""
        self._first, self._second, self._shared = first, second, shared
        copies = np.rint(4 * posts**_NOISE_POWER).astype(np.int64)
        self._noise = np.repeat(np.arange(len(posts), dtype=np.int32), copies)

    def update(self, vectors: Floats, draws: float, rate: float, rng: np.random.Generator) -> None:
        """Train in place on about `draws` pairs, drawn in proportion to their posts."""
        drawn = _draw(self._shared, draws / max(int(self._shared.sum()), 1), rng.random(), int(draws) + 2)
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
