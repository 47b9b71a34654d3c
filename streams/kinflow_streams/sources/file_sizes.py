"""About how many records files hold, without reading them all."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_streams.sources.source_file import COMPRESSIONS, file_format

_SAMPLE_BYTES = 2**20
_USUAL_PACKING, _USUAL_AVRO_BYTES = 4, 30
_MOST_SAMPLED = 20


def estimate_records(paths: Iterable[Path]) -> int:
    """The largest files stand for the rest."""
    sizes = {path: path.stat().st_size for path in paths}
    sampled, records = sorted(sizes, key=sizes.__getitem__)[-_MOST_SAMPLED:], 0.0
    for path in sampled:
        with suppress(OSError, pa.ArrowException):  # reading it will say why
            records += _records_in(path, sizes[path])
    return round(records * sum(sizes.values()) / max(sum(sizes[path] for path in sampled), 1))


def _records_in(path: Path, size: int) -> float:
    if file_format(path) == ".parquet":
        return float(pq.read_metadata(path).num_rows)
    if file_format(path) == ".avro":
        return size / _USUAL_AVRO_BYTES
    with pa.input_stream(path) as stream:
        sample: bytes = stream.read(_SAMPLE_BYTES)
    unpacked = size * (_USUAL_PACKING if path.suffix in COMPRESSIONS else 1)
    return sample.count(b"\n") * (unpacked / _SAMPLE_BYTES if len(sample) == _SAMPLE_BYTES else 1)
