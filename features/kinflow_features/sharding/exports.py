"""What shards write out for training jobs."""

import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_features.sharding.shard import Shard

_PAIRS_AT_ONCE = 1_000_000


def write_pairs(shard: Shard, folder: Path) -> None:
    """`tags-*.parquet` has each tag in use, and `pairs-*.parquet` each pair of keys once, with its shared posts."""
    hashtags, name = shard.network.hashtags, uuid.uuid4().hex
    rows = hashtags.owned()
    rows = rows[hashtags.posts[rows] > 0]
    keys, texts = hashtags.names.take(rows)
    tags = {"key": keys, "tag": texts.to_arrow(), "posts": hashtags.posts[rows], "pairs": hashtags.pairs.sizes(rows)}
    pq.write_table(pa.table(tags), folder / f"tags-{name}.parquet")
    schema = pa.schema({"tag": pa.int64(), "other": pa.int64(), "posts": pa.int32()})
    with pq.ParquetWriter(folder / f"pairs-{name}.parquet", schema) as writer:
        ends = np.cumsum(hashtags.pairs.sizes(rows))
        for some in np.split(rows, np.flatnonzero(np.diff(ends // _PAIRS_AT_ONCE)) + 1):
            tag, other, posts = hashtags.pairs.items(some)
            pairs = pa.table([hashtags.names.keys[tag], hashtags.names.keys[other], posts], schema=schema)
            writer.write_table(pairs.filter(hashtags.names.keys[tag] < hashtags.names.keys[other]))
