"""A Redis cluster's slots: those of whole columns of keys, and keys that fall in chosen ones."""

from binascii import crc_hqx
from functools import cache

import numpy as np
import pyarrow as pa

from kinflow_features.stores.redis_layout import SLOTS, Layout
from kinflow_streams.arrays import Array, kernel
from kinflow_streams.texts import Texts

_CRC_STEPS = np.array([crc_hqx(bytes([byte]), 0) for byte in range(256)])
_WITNESSED_SLOTS = range(0, SLOTS, 256)


def slots_of(keys: pa.Array) -> Array:
    return _checksums(*Texts.from_arrow(keys), _CRC_STEPS) % SLOTS


def witnesses(key: str, layout: Layout) -> list[bytes]:
    """The names of copies of a key, at least one on each node.

    Most are in fixed slots and move with the rows, so resharding neither looks like a loss nor hides one.
    """
    if not layout.owners:
        return [key.encode()]
    passed_over = set(range(len(layout.nodes))) - {layout.owners[slot] for slot in _WITNESSED_SLOTS}
    slots = [*_WITNESSED_SLOTS, *map(layout.owners.index, passed_over)]
    return [b"%b{%d}" % (key.encode(), _numbers_by_slot()[slot]) for slot in slots]


@cache
def _numbers_by_slot() -> dict[int, int]:
    return {crc_hqx(b"%d" % number, 0) % SLOTS: number for number in range(2**17)}  # enough to reach every slot


@kernel
def _checksums(offsets: Array, data: Array, steps: Array) -> Array:
    """Of what is between a key's first `{` and the next `}`, or of the whole key if that is nothing."""
    checksums = np.empty(len(offsets) - 1, np.int64)
    for n in range(len(checksums)):
        start, end = offsets[n], offsets[n + 1]
        opening = start
        while opening < end and data[opening] != 0x7B:
            opening += 1
        closing = opening + 1
        while closing < end and data[closing] != 0x7D:
            closing += 1
        if opening + 1 < closing < end:
            start, end = opening + 1, closing
        checksum = 0
        for byte in data[start:end]:
            checksum = (checksum << 8 & 0xFFFF) ^ steps[checksum >> 8 ^ byte]
        checksums[n] = checksum
    return checksums
