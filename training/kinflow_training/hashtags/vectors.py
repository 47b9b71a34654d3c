"""Tag vectors, as a model version stores them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_features.models import Embedding
from kinflow_streams.arrays import Floats, Keys

_FILE = "vectors.parquet"


@dataclass(frozen=True)
class TagVectors:
    tags: list[str]
    keys: Keys
    vectors: Floats

    @classmethod
    def load(cls, folder: Path) -> "TagVectors":
        table = pq.read_table(folder / _FILE)
        vectors = table["vector"].combine_chunks().values.to_numpy().reshape(len(table), -1)
        return cls(table["tag"].to_pylist(), table["key"].to_numpy(), vectors)

    def save(self, folder: Path) -> None:
        vectors = pa.FixedSizeListArray.from_arrays(self.vectors.ravel(), self.vectors.shape[1])
        pq.write_table(
            pa.table({"tag": self.tags, "key": self.keys, "vector": vectors}), folder / _FILE, use_dictionary=False
        )

    @cached_property
    def rows(self) -> dict[str, int]:
        return {tag: row for row, tag in enumerate(self.tags)}

    @cached_property
    def directions(self) -> Floats:
        return np.asarray(self.vectors / np.maximum(np.linalg.norm(self.vectors, axis=1, keepdims=True), 1e-12))

    def embedding(self, version: str) -> Embedding:
        return Embedding(version, self.keys, self.vectors)
