"""Term counts as tf-idf rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_streams.arrays import Floats, Keys
from kinflow_streams.key_index import KeyIndex

_LEAST_USERS = 3
_MOST_TERMS = 200_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: Keys
    rarity: Floats

    @classmethod
    def of(cls, counts: pl.DataFrame) -> "Vocabulary":
        """From rows of `user`, `term` and `count`."""
        users = counts.group_by("term").len().filter(pl.col("len") >= _LEAST_USERS)
        users = users.sort("len", "term", descending=True).head(_MOST_TERMS)
        rarity = np.log((counts["user"].n_unique() + 1) / (users["len"].to_numpy() + 1)) + 1
        return cls(users["term"].to_numpy(), rarity.astype(np.float32))

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex.of(self.terms)

    def matrix(self, counts: pl.DataFrame, users: Keys) -> sparse.csr_array:
        """A row for each of the users, of length 1 unless they have no known term."""
        rows, columns = KeyIndex.of(users).find(counts["user"].to_numpy()), self._index.find(counts["term"].to_numpy())
        kept = (rows >= 0) & (columns >= 0)
        rows, columns = rows[kept], columns[kept]
        weights = np.sqrt(counts["count"].to_numpy()[kept]) * self.rarity[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        return sparse.csr_array((weights.astype(np.float32), (rows, columns)), shape=(len(users), len(self.terms)))
