"""Sends simulated events to a file or to Kafka."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from kafka import KafkaProducer
from kafka.errors import KafkaError

from kinflow_streams.errors import UnknownFormatError
from kinflow_streams.events import compact_json
from kinflow_streams.sources.kafka_login import check_login
from kinflow_streams.sources.kafka_options import KafkaOptions


def paced(tables: Iterable[pl.DataFrame], rate: float) -> Iterator[pl.DataFrame]:
    """The same events, no faster than `rate` a second."""
    start, sent = time.monotonic(), 0
    for table in tables:
        for piece in table.iter_slices(max(1, int(rate / 50))):
            time.sleep(max(0.0, start + sent / rate - time.monotonic()))
            sent += len(piece)
            yield piece


def write_file(tables: Iterable[pl.DataFrame], path: Path) -> None:
    if path.suffix == ".parquet":
        tables = iter(tables)
        first = next(tables).to_arrow(compat_level=pl.CompatLevel.oldest())
        with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table.to_arrow(compat_level=pl.CompatLevel.oldest()))
    elif {".jsonl", ".ndjson"} & set(path.suffixes):
        with pa.output_stream(path) as stream:
            for table in tables:
                stream.write((compact_json(table) + "\n").str.join("")[0].encode())
    else:
        raise UnknownFormatError(f"Name the file .jsonl, .jsonl.gz or .parquet, not {path.name}.")


def write_kafka(tables: Iterable[pl.DataFrame], options: KafkaOptions) -> None:
    """To the first topic, keyed by the acting user."""
    check_login(options)
    failures: list[Exception] = []
    try:
        producer = KafkaProducer(
            **options.connection(),
            compression_type="lz4",
            linger_ms=10,
            batch_size=2**18,
            max_block_ms=options.timeout_seconds * 1000,
        )
        try:
            for table in tables:
                keys = table["user"].fill_null(table["follower"]).cast(pl.Binary)
                for key, message in zip(keys, compact_json(table).cast(pl.Binary), strict=True):
                    producer.send(options.topics[0], message, key).add_errback(failures.append)
                if failures:
                    break
            producer.flush()
        finally:
            producer.close()
    except KafkaError as error:
        failures.append(error)
    if failures:
        raise options.unavailable(failures[0])
