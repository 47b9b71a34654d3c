"""The tags of every post, as a sparse matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_features.state.hashtags import MAX_PAIRED_TAGS
from kinflow_streams.arrays import Ints, Keys, offsets_of
from kinflow_streams.clock import UNDATED
from kinflow_streams.events import column_keys
from kinflow_streams.journal.compaction import winning_events
from kinflow_streams.journal.journal import Journal
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind

_PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class TagSets:
    tags: list[str]  # in order
    keys: Keys
    matrix: sparse.csr_array  # posts by tags, oldest post first
    authors: Keys  # of each post
    times: Ints
    is_dated: bool

    @classmethod
    def load(cls, journal: Journal) -> "TagSets":
        seed, index, names = journal.header.seed, KeyIndex(), [pl.Series(dtype=pl.String)]
        parts = [pl.DataFrame(schema={"ts": pl.Int64, "arrival": pl.Int64, "author": pl.Int64, "size": pl.UInt32})]
        columns = [np.zeros(0, np.int32)]
        for events in winning_events(journal.parts(), seed, [Kind.POST]):
            posts = events.filter(pl.col("tags").list.len().is_between(1, MAX_PAIRED_TAGS))
            uses = posts["tags"].explode()
            known = len(index)
            columns.append(index.add(column_keys(uses, seed)))
            names.append(uses.filter(columns[-1] >= known).unique(maintain_order=True))
            parts.append(
                posts.select("ts", "arrival", author=column_keys(posts["user"], seed), size=pl.col("tags").list.len())
            )
        posts, tags = pl.concat(parts), pl.concat(names)
        by_name, by_time = tags.arg_sort().to_numpy(), np.lexsort((posts["arrival"].to_numpy(), posts["ts"].to_numpy()))
        cells = np.argsort(by_name).astype(np.int32)[np.concatenate(columns)]
        starts = offsets_of(posts["size"].to_numpy()).astype(np.int32)
        matrix = sparse.csr_array((np.ones(len(cells), np.int32), cells, starts), shape=(len(posts), len(tags)))
        is_dated = 2 * (posts["ts"] != UNDATED).sum() > len(posts) and posts["ts"].n_unique() > 10
        return cls(
            tags.gather(by_name).to_list(),
            index.keys[by_name],
            matrix[by_time],
            posts["author"].to_numpy()[by_time],
            posts["ts"].to_numpy()[by_time],
            is_dated,
        )

    def __len__(self) -> int:
        return len(self.authors)

    @cached_property
    def posts(self) -> Ints:
        """Of each tag."""
        return np.bincount(self.matrix.indices, minlength=len(self.tags))

    def author_counts(self) -> Ints:
        _, author = np.unique(self.authors, return_inverse=True)
        by_author = sparse.csr_array(
            (np.ones(len(self), np.int32), (author, np.arange(len(self)))), shape=(len(self),) * 2
        )
        return np.bincount((by_author @ self.matrix).indices, minlength=len(self.tags))

    def of(self, post: int) -> Ints:
        return np.asarray(self.matrix.indices[self.matrix.indptr[post] : self.matrix.indptr[post + 1]])

    def take_posts(self, posts: Ints) -> "TagSets":
        return replace(self, matrix=self.matrix[posts], authors=self.authors[posts], times=self.times[posts])

    def take_tags(self, tags: Ints) -> "TagSets":
        return replace(self, tags=[self.tags[n] for n in tags], keys=self.keys[tags], matrix=self.matrix[:, tags])

    def on_tags(self, tags: list[str], keys: Keys) -> "TagSets":
        """With exactly these columns. A tag that no post has gets an empty one."""
        padded = sparse.hstack([self.matrix, sparse.csr_array((len(self), 1), dtype=np.int32)], "csr")
        return replace(self, tags=tags, keys=keys, matrix=padded[:, KeyIndex.of(self.keys).find(keys)])

    def co_occurrence(self) -> Iterator[tuple[int, sparse.csr_array]]:
        """The tag-by-tag counts, a block of rows at a time, each with its first row."""
        by_tag = self.matrix.T.tocsr()
        work = offsets_of(by_tag @ np.diff(self.matrix.indptr).astype(np.int64))
        cuts = np.unique(np.searchsorted(work, np.arange(0, work[-1], _PAIRS_AT_ONCE)))
        for first, end in pairwise([*cuts.tolist(), len(self.tags)]):
            yield first, by_tag[first:end] @ self.matrix
