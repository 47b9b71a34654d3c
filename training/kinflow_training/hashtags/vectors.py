"""Tag vectors, as a model version stores them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_features.structures.table import Table
from kinflow_streams import durable
from kinflow_streams.arrays import Floats, Ints, Keys, Mask

MIN_POSTS = 3  # for a tag to get a vector
_FILE = "vectors.parquet"


@dataclass(frozen=True, eq=False)
class TagVectors:
    tags: list[str]  # in order
    keys: Keys
    posts: Ints  # 0 for a row that was blanked
    vectors: Floats

    @classmethod
    def load(cls, folder: Path) -> "TagVectors":
        with pq.ParquetFile(folder / _FILE) as file:
            table = file.read()
        vectors = table["vector"].combine_chunks().values.to_numpy().reshape(len(table), -1)
        return cls(table["tag"].to_pylist(), table["key"].to_numpy(), table["posts"].to_numpy(), vectors)

    def save(self, folder: Path) -> None:
        vectors = pa.FixedSizeListArray.from_arrays(self.vectors.ravel(), self.vectors.shape[1])
        table = pa.table({"tag": self.tags, "key": self.keys, "posts": self.posts, "vector": vectors})
        with durable.replacing(folder / _FILE) as draft:
            pq.write_table(table, draft, use_dictionary=False)

    def blanked(self, is_gone: Mask) -> "TagVectors":
        """These tags keep only their rows, by which the reranker knows the others. The names stay in order."""
        tags, before = [], ""
        for row, (tag, gone) in enumerate(zip(self.tags, (is_gone | (self.posts == 0)).tolist(), strict=True)):
            before = before if gone else tag
            tags.append(f"{before}\0{row:010d}" if gone else tag)
        keys = np.where(is_gone, np.arange(len(tags)), self.keys)
        return TagVectors(tags, keys, self.posts * ~is_gone, self.vectors * ~is_gone[:, None])

    def table(self) -> Table:
        return Table.of(self.keys, self.vectors)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {tag: row for row, tag in enumerate(self.tags)}

    @cached_property
    def directions(self) -> Floats:
        return np.asarray(self.vectors / np.maximum(np.linalg.norm(self.vectors, axis=1, keepdims=True), 1e-12))

    @cached_property
    def by_use(self) -> Ints:
        return np.argsort(-self.posts, kind="stable")[: np.count_nonzero(self.posts)]

    def known_rows(self, tags: Sequence[str]) -> Ints:
        return np.array([self.rows[tag] for tag in tags if tag in self.rows], np.int64)

    def cosines(self, towards: Sequence[str], away_from: Sequence[str] = ()) -> Floats:
        """Of every tag with the mean of some tags' directions, less others'. This is the rule of "Friendship Paradox
        and Hashtag Embedding in the Instagram Social Network".

        >>> points = np.array([[2.0, 0], [1, 1], [0, 3]])
        >>> TagVectors(["beach", "sea", "snow"], np.arange(3), np.full(3, 5), points).cosines(["beach"]).round(2)
        array([1.  , 0.71, 0.  ])
        """
        plus, minus = (self.directions[self.known_rows(tags)].sum(axis=0) for tags in (towards, away_from))
        aim = plus - minus
        return np.asarray(self.directions @ (aim / max(float(np.linalg.norm(aim)), 1e-12)))


def best(scores: Floats | Ints, count: int) -> Ints:
    """The places of the highest scores, best first."""
    places = np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")]
