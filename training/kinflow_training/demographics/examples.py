"""Labelled users' inputs, stored in parts so that each worker reads only its own, one at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinflow_streams.arrays import Array

Examples = dict[str, Array]  # `labels` and the network's inputs, each with a row for every user

_PART_ROWS = 50_000


def take(examples: Examples, rows: Array | slice) -> Examples:
    return {name: np.ascontiguousarray(column[rows]) for name, column in examples.items()}


def write_parts(examples: Examples, folder: Path, workers: int) -> None:
    """Adds to the folder, an equal share for each worker."""
    folder.mkdir(exist_ok=True)
    for worker in range(workers):
        share = take(examples, slice(worker, None, workers))
        for start in range(0, len(share["labels"]), _PART_ROWS):
            path = folder / f"{worker}-{len(parts_of(folder, worker)):06d}.safetensors"
            save_file(take(share, slice(start, start + _PART_ROWS)), path)


def parts_of(folder: Path, worker: int | str = "*") -> list[Path]:
    return sorted(folder.glob(f"{worker}-*.safetensors"))


def read_parts(paths: list[Path]) -> Iterator[Examples]:
    """Small parts are joined, up to the size of a large one."""
    held: list[Examples] = []
    for n, path in enumerate(paths, start=1):
        held.append(load_file(path))
        if n == len(paths) or sum(len(part["labels"]) for part in held) >= _PART_ROWS:
            yield {name: np.concatenate([part[name] for part in held]) for name in held[0]}
            held = []
