"""A file that is being read."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from kinflow_streams.arrays import Ints
from kinflow_streams.mapping import UNMAPPED, SourceMapping

COMPRESSIONS = (".bz2", ".gz", ".lz4", ".zst")


@dataclass(frozen=True)
class SourceFile:
    path: Path
    place: str
    mapping: SourceMapping = UNMAPPED
    fixed_type: str | None = None
    notes: list[str] = field(default_factory=list)  # readers say here what they decided

    def origins(self, positions: Ints | list[int]) -> pl.DataFrame:
        return pl.DataFrame({"position": np.asarray(positions, np.int64)}).with_columns(
            source=pl.lit(str(self.path)), place=pl.lit(self.place), received=pl.lit(None, pl.Int64)
        )


def file_format(path: Path) -> str:
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix.lower()
