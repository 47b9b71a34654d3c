"""Labelled users' inputs, stored in parts so that each worker reads only its own, one at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_features.labels import GENDER
from kinflow_streams.arrays import Array, slices

Examples = dict[str, Array]  # `labels`, `fold` and the network's inputs, each with a row for every user

_PART_ROWS = 50_000


def _take(examples: Examples, rows: Array | slice) -> Examples:
    return {name: np.ascontiguousarray(column[rows]) for name, column in examples.items()}


def write_parts(examples: Examples, folder: Path, workers: int) -> None:
    """An equal share for each worker."""
    for worker in range(workers):
        share = _take(examples, slice(worker, None, workers))
        for n, part in enumerate(_in_slices(share, _PART_ROWS)):
            save_file(part, folder / f"{worker}-{n * _PART_ROWS}.safetensors")


def parts_of(folder: Path, worker: int) -> list[Path]:
    return sorted(folder.glob(f"{worker}-*.safetensors"))


def endless_batches(paths: list[Path], size: int, balanced: bool, rng: np.random.Generator) -> Iterator[Examples]:
    """Without end, so that all workers take the same number of steps. `balanced` draws as many women as men."""
    while True:
        for n in rng.permutation(len(paths)):
            examples = load_file(paths[n])
            gender = examples["labels"][:, GENDER]
            counts = np.bincount(gender, minlength=3)
            weights = np.where((gender > 0) & balanced, counts[1:].mean() / counts[gender], 1.0)
            for rows in rng.choice(len(gender), (max(len(gender) // size, 50), size), p=weights / weights.sum()):
                yield _take(examples, rows)


def each_once(paths: list[Path], size: int) -> Iterator[Examples]:
    for examples in map(load_file, paths):
        yield from _in_slices(examples, size)


def _in_slices(examples: Examples, size: int) -> Iterator[Examples]:
    return (_take(examples, some) for some in slices(len(examples["labels"]), size))
