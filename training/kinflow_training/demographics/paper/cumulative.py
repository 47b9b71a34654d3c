"""The cumulative features: whom a user follows, whose posts they like, and their tags, posts and profile."""

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_streams.events import column_keys
from kinflow_streams.journal.compaction import winning_events
from kinflow_streams.kinds import Kind
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.vocabulary import Vocabulary

_NO_COUNTS = pl.DataFrame(schema={"user": pl.Int64, "term": pl.Int64, "count": pl.UInt32})


def cumulative_features(data: Data) -> sparse.csr_array:
    """A row for every user: tf-idf blocks for follows, for likes, and for words and tags."""
    keys, seed, follows = data.graph.keys, data.journal.header.seed, data.graph.follows.tocoo()
    followed = pl.DataFrame({"user": keys[follows.row], "term": keys[follows.col]}).with_columns(count=1)
    likes = [
        pl.DataFrame({"user": column_keys(live["user"], seed), "term": column_keys(live["other"], seed)})
        for live in (events.filter("live") for events in winning_events(data.journal.parts(), seed, [Kind.LIKE]))
    ]
    liked = pl.concat([_NO_COUNTS.drop("count"), *likes]).group_by("user", "term").len("count")
    blocks = [followed, liked, pl.concat([_NO_COUNTS, *data.corpus.term_counts()])]
    return sparse.hstack([Vocabulary.of(counts).matrix(counts, keys) for counts in blocks], "csr", np.float32)
