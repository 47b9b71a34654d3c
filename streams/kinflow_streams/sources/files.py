"""Files as a source. A file is known by its digest: a finished one is skipped, a partial one resumes."""

import codecs
import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl
import pyarrow as pa

from kinflow_streams.chunk import Chunk
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.limits import MAX_RECORD_BYTES
from kinflow_streams.sources.avro_file import read_avro
from kinflow_streams.sources.delimited import read_delimited
from kinflow_streams.sources.json_lines import read_json_lines
from kinflow_streams.sources.layout import EDGE_LISTS
from kinflow_streams.sources.parquet import read_parquet
from kinflow_streams.sources.source_file import COMPRESSIONS, SourceFile, file_format

_Reader = Callable[[SourceFile], Iterator[Chunk]]
_READERS: dict[str, _Reader] = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".csv", ".tsv", ".txt", *EDGE_LISTS], read_delimited),
    ".parquet": read_parquet,
    ".avro": read_avro,
}
_TABLE_READERS = (read_delimited, read_parquet)


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Each file, and in each folder the files of a known format in name order, as absolute paths."""
    found = []
    for path in paths:
        if path.is_dir():
            # Spark and Hadoop mark their own files and unfinished parts with these prefixes.
            shown = (f for f in path.rglob("*") if not any(p[0] in "._" for p in f.relative_to(path).parts))
            inside = sorted(file for file in shown if file.is_file() and file_format(file) in _READERS)
            if not inside:
                raise UnreadableFileError(f"{path} holds no file ending in {', '.join(_READERS)}.")
            found += inside
        elif path.is_file():
            found.append(path)
        else:
            raise UnreadableFileError(f"{path} is not a file or a folder. Check the path.")
    return [path.absolute() for path in found]


def file_place(path: Path) -> str:
    with path.open("rb") as file:
        return "file:" + hashlib.file_digest(file, "sha256").hexdigest()[:32]


def read_file(source: SourceFile, after: int = 0) -> Iterator[tuple[Chunk, int]]:
    """The records past position `after`, in chunks, each with the position that it ends at."""
    path = source.path
    if not (reader := _READERS.get(file_format(path))):
        raise UnreadableFileError(
            f"its format is unknown. End its name in {', '.join(_READERS)}, then {', '.join(COMPRESSIONS)} "
            "if it is compressed."
        )
    if source.mapping.format in ("debezium", "jetstream") and reader in _TABLE_READERS:
        raise UnreadableFileError(f"a table cannot hold {source.mapping.format} messages. Give them as JSON lines.")
    end = after
    try:
        _check_whole(path, reader)
        for chunk in reader(source):
            parts = [chunk.records, chunk.unparsed]
            records, unparsed = (part.filter(pl.col("position") > after) for part in parts) if after else parts
            if len(records) or len(unparsed) or (chunk.skipped and not after):
                end = max([end, *(part["position"][-1] for part in (records, unparsed) if len(part))])
                yield replace(chunk, records=records, unparsed=unparsed), end
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        if "straddl" in str(error):
            raise UnreadableFileError(f"a row is over the limit of {MAX_RECORD_BYTES:,} bytes. Shorten it.") from error
        raise UnreadableFileError(f"{str(error).splitlines()[0].rstrip('.')}. Check that it is whole.") from error


def _check_whole(path: Path, reader: _Reader) -> None:
    """Refuse a file before any of it counts: mended, it is another file, and its rows with no id would count twice."""
    if reader in (read_parquet, read_avro):
        return
    # In JSON lines a bad byte spoils one line, which becomes a dead letter.
    decoder = codecs.getincrementaldecoder("utf-8")("strict" if reader is read_delimited else "ignore")
    lines = 1
    with pa.input_stream(path) as stream:
        try:
            while block := stream.read(2**22):
                lines += decoder.decode(block).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line = lines + error.object.count(b"\n", 0, error.start)
            raise UnreadableFileError(f"line {line} is not UTF-8 text. Save the file as CSV in UTF-8.") from error
