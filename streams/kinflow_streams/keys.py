"""64-bit keys for ids. Erased users are stored by key, so these functions are part of the stored format."""

import numpy as np

from kinflow_streams.arrays import Array, Ints, Keys, kernel
from kinflow_streams.texts import Texts


def text_keys(texts: Texts, seed: int) -> Keys:
    return _hash_texts(texts.offsets, texts.data, seed)


def combine(first: Keys, second: Keys) -> Keys:
    """A key for each ordered pair."""
    return _hash_pairs(np.ascontiguousarray(first, np.int64), np.ascontiguousarray(second, np.int64))


def shard_of(keys: Keys, shards: int) -> Ints:
    """From the high bits, since the low ones choose slots in the shard's hash tables."""
    return ((keys >> 33) % shards).astype(np.int16) if shards > 1 else np.zeros(len(keys), np.int16)


@kernel
def _scramble(word: int) -> int:
    """The finaliser of SplitMix64: one to one, and each bit of the input moves every bit of the output."""
    x = np.uint64(word)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def _hash_texts(offsets: Array, data: Array, seed: int) -> Keys:
    keys = np.empty(len(offsets) - 1, np.int64)
    for i in range(len(keys)):
        start, end = offsets[i], offsets[i + 1]
        key = _scramble(seed + end - start)
        for word_start in range(start, end, 8):
            word = 0
            for at in range(word_start, min(word_start + 8, end)):
                word = word << 8 | data[at]
            key = _scramble(key ^ word)
        keys[i] = key
    return keys


@kernel
def _hash_pairs(first: Keys, second: Keys) -> Keys:
    keys = np.empty(len(first), np.int64)
    for i in range(len(keys)):
        keys[i] = _scramble(_scramble(first[i]) ^ second[i])
    return keys
