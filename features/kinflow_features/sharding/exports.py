"""What shards write out for training jobs."""

import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_features.sharding.shard import Shard

_TAGS_AT_ONCE = 4096


def write_pairs(shard: Shard, folder: Path) -> None:
    """`tags-*.parquet` has each tag in use, and `pairs-*.parquet` each ordered pair of keys with its shared posts."""
    hashtags, name = shard.network.hashtags, uuid.uuid4().hex
    rows = hashtags.owned()
    rows = rows[hashtags.posts[rows] > 0]
    keys, texts = hashtags.names.take(rows)
    tags = {"key": keys, "tag": texts.to_arrow(), "posts": hashtags.posts[rows], "authors": hashtags.authors[rows]}
    pq.write_table(pa.table(tags), folder / f"tags-{name}.parquet")
    schema = pa.schema({"tag": pa.int64(), "other": pa.int64(), "posts": pa.int32()})
    with pq.ParquetWriter(folder / f"pairs-{name}.parquet", schema) as writer:
        for some in np.array_split(rows, len(rows) // _TAGS_AT_ONCE + 1):
            tag, other, posts = hashtags.pairs.items(some)
            writer.write_table(pa.table([hashtags.names.keys[tag], hashtags.names.keys[other], posts], schema=schema))
