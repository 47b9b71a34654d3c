"""Tags that are spelt alike, such as `disney` and `disneyland`, often go together."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from kinflow_streams.arrays import Array, Floats, kernel
from kinflow_training.hashtags.vectors import TagVectors, best

_SHORTEST, _LONGEST = 3, 24


def completions(vectors: TagVectors, prefix: str, count: int) -> list[str]:
    """The most used tags that start so."""
    first, end = bisect_left(vectors.tags, prefix), bisect_left(vectors.tags, prefix + "\U0010ffff")
    return [vectors.tags[first + n] for n in best(vectors.posts[first:end], count).tolist()] if end > first else []


def spelt_alike(vectors: TagVectors, tag: str) -> list[str]:
    """The longest known tags that begin or end this one, and the most used that extend it."""
    parts = [
        part for n in range(_SHORTEST, min(len(tag), _LONGEST)) for part in (tag[:n], tag[-n:]) if part in vectors.rows
    ]
    return parts[-3:] + completions(vectors, tag, 4)


def shared_letters(candidates: Sequence[str], given: Sequence[str]) -> Floats:
    """The longest run that each candidate shares with a given tag: its length, and its share of either tag."""
    letters = (np.array(tags, f"U{_LONGEST}").view(np.uint32).reshape(-1, _LONGEST) for tags in (candidates, given))
    return _longest_runs(*letters)


@kernel
def _longest_runs(candidates: Array, given: Array) -> Floats:
    found = np.zeros((len(candidates), 3), np.float32)
    sizes, given_sizes = (candidates != 0).sum(axis=1), (given != 0).sum(axis=1)
    for n, size in enumerate(sizes):
        for m, given_size in enumerate(given_sizes):
            longest = 0
            for i in range(size - _SHORTEST + 1):
                for j in range(given_size - _SHORTEST + 1):
                    run = 0
                    while i + run < size and j + run < given_size and candidates[n, i + run] == given[m, j + run]:
                        run += 1
                    longest = max(longest, run)
            if longest >= _SHORTEST:
                for k, whole in enumerate((8, size, given_size)):
                    found[n, k] = max(found[n, k], longest / whole)
    return found
