"""Writes and reads the journal's Parquet files."""

import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_streams import durable
from kinflow_streams.errors import DamagedJournalError
from kinflow_streams.journal.journal import Part
from kinflow_streams.journal.records import Segment
from kinflow_streams.stopwatch import timed

BATCH_ROWS = 250_000
_BATCH_BYTES = 16 * 2**20


def write_part(folder: Path, rows: pl.DataFrame) -> Segment:
    """The file is on disk when this returns, but counts only once a commit or a manifest names it."""
    path = folder / f"{uuid.uuid4().hex}.parquet"
    if "own" in rows.columns and rows["own"].null_count() == len(rows):
        rows = rows.drop("own")
    table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
    stream = pa.BufferOutputStream()
    pq.write_table(
        table, stream, compression="zstd", use_dictionary=["kind"], write_statistics=False, write_page_checksum=True
    )
    content = stream.getvalue()
    path.write_bytes(content)
    durable.sync(path)
    durable.sync(folder)
    return Segment(path.name, len(rows), zlib.crc32(content))


@timed("check")
def is_whole(folder: Path, segment: Segment) -> bool:
    path = folder / segment.file
    try:
        if segment.crc32 is None:
            return len(read_file(path)) == segment.rows
        return zlib.crc32(path.read_bytes()) == segment.crc32
    except (FileNotFoundError, DamagedJournalError):
        return False


def read_file(path: Path, columns: Sequence[str] | None = None) -> pl.DataFrame:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            rows = pl.DataFrame(file.read(columns, use_threads=False))
    except PermissionError:
        raise
    except (OSError, pa.ArrowException) as error:
        raise DamagedJournalError(f"{path} cannot be read ({error}). Restore it from a backup.") from error
    if columns and "own" in columns and "own" not in rows.columns:
        rows.insert_column(columns.index("own"), pl.Series("own", dtype=pl.String).clear(len(rows)))
    return rows


def read_part(part: Part, columns: Sequence[str]) -> pl.DataFrame:
    """The columns asked for, then `arrival` and `committed_at`."""
    if part.first_arrival is None:
        return read_file(part.path, [*columns, "arrival", "committed_at"])
    return read_file(part.path, columns).with_columns(
        arrival=pl.int_range(part.first_arrival, part.first_arrival + part.rows, dtype=pl.Int64),
        committed_at=pl.lit(part.committed_at, pl.Int64),
    )


def group_parts(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """Runs of parts that are worth reading as one batch."""
    group: list[Part] = []
    rows = size = 0
    for part in parts:
        group.append(part)
        rows, size = rows + part.rows, size + 4 * part.path.stat().st_size  # about its size once unpacked
        if rows >= BATCH_ROWS or size >= _BATCH_BYTES:
            yield group
            group, rows, size = [], 0, 0
    if group:
        yield group


def read_parts(parts: Iterable[Part], columns: Sequence[str]) -> pl.DataFrame:
    return pl.concat([read_part(part, columns) for part in parts], rechunk=True)
