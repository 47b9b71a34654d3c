"""Labelled users' inputs, stored in parts so that each worker reads only its own, one at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Array

Examples = dict[str, Array]  # `labels`, `fold` and the network's inputs, each with a row for every user

_PART_ROWS = 50_000


def take(examples: Examples, rows: Array | slice) -> Examples:
    return {name: np.ascontiguousarray(column[rows]) for name, column in examples.items()}


def write_parts(examples: Examples, folder: Path, workers: int) -> None:
    """An equal share for each worker."""
    for worker in range(workers):
        share = take(examples, slice(worker, None, workers))
        for start in range(0, len(share["labels"]), _PART_ROWS):
            save_file(take(share, slice(start, start + _PART_ROWS)), folder / f"{worker}-{start}.safetensors")


def parts_of(folder: Path, worker: int) -> list[Path]:
    return sorted(folder.glob(f"{worker}-*.safetensors"))


def read_parts(paths: list[Path]) -> Iterator[Examples]:
    return map(load_file, paths)
