"""Many commands at once in Redis's wire format."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from kinflow_streams.arrays import AHEAD, Array, Rows, inlined, kernel, offsets_of, prefetch
from kinflow_streams.texts import Texts, copy_bytes

Word: TypeAlias = bytes | pa.Array  # the same in every command, or one for each


def pack_commands(first: Sequence[Word], more: Sequence[tuple[Rows, Sequence[Word]]] = ()) -> pa.Array:
    """All commands start with the `first` words. Each of `more` names some commands, and words to add to those."""
    every = np.arange(next(len(word) for word in first if not isinstance(word, bytes)), dtype=np.int32)
    counts, runs = np.zeros(len(every), np.int64), []
    for commands, words in [(every, first), *more]:
        np.add.at(counts, commands, len(words))
        runs += [(commands, *run) for run in _runs(words)]
    sizes = _head_sizes(counts)
    for commands, constant, texts in runs:
        _measure(sizes, commands, len(constant), texts.offsets)
    offsets = offsets_of(sizes)
    packed, ends = np.empty(offsets[-1], np.uint8), offsets[:-1].copy()
    _write_heads(packed, ends, counts)
    for commands, constant, texts in runs:
        _write(packed, ends, commands, np.frombuffer(constant, np.uint8), *texts)
    return Texts(offsets, packed).to_arrow(pa.large_binary())


def _runs(words: Sequence[Word]) -> Iterator[tuple[bytes, Texts]]:
    """Each column with the constant words before it, already packed; and last, those after all columns."""
    constant = b""
    for word in words:
        if isinstance(word, bytes):
            constant += b"$%d\r\n%b\r\n" % (len(word), word)
        else:
            yield constant, Texts.from_arrow(word)
            constant = b""
    if constant:
        yield constant, Texts.from_arrow(pa.array([], pa.large_binary()))


@inlined
def _line_size(number: int) -> int:
    size = 4
    while number > 9:
        number, size = number // 10, size + 1
    return size


@inlined
def _write_line(packed: Array, at: int, mark: int, number: int) -> int:
    end = at + _line_size(number)
    packed[at], packed[end - 2], packed[end - 1] = mark, ord("\r"), ord("\n")
    for digit in range(end - 3, at, -1):
        packed[digit], number = ord("0") + number % 10, number // 10
    return end


@kernel
def _head_sizes(counts: Array) -> Array:
    return np.array([_line_size(count) for count in counts], np.int64)


@kernel
def _write_heads(packed: Array, ends: Array, counts: Array) -> None:
    for command, count in enumerate(counts):
        ends[command] = _write_line(packed, ends[command], ord("*"), count)


@kernel
def _measure(sizes: Array, commands: Rows, constant: int, offsets: Array) -> None:
    for i, command in enumerate(commands):
        sizes[command] += constant
        if len(offsets) > 1:
            sizes[command] += _line_size(offsets[i + 1] - offsets[i]) + offsets[i + 1] - offsets[i] + 2


@kernel
def _write(packed: Array, ends: Array, commands: Rows, constant: Array, offsets: Array, data: Array) -> None:
    for i, command in enumerate(commands):
        prefetch(packed, ends[commands[min(i + AHEAD, len(commands) - 1)]] + 16)
        at = copy_bytes(packed, ends[command], constant, 0, len(constant))
        if len(offsets) > 1:
            length = offsets[i + 1] - offsets[i]
            at = copy_bytes(packed, _write_line(packed, at, ord("$"), length), data, offsets[i], length) + 2
            packed[at - 2], packed[at - 1] = ord("\r"), ord("\n")
        ends[command] = at
