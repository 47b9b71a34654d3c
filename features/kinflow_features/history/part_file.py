"""One part on disk. For an INT64 join key it holds a user's id twice: as text, and as the number that Feast joins."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_features.serving.views import COUNT, TEXT, USER, View
from kinflow_features.stores.numeric_ids import numbers_of

STAMP = pa.field("published_at", pa.timestamp("us", "UTC"))
TEXT_ID, NUMBER_ID = "user_id_as_text", "user_id_as_int64"  # Feast can rename a column only to a name that is free
_ROWS_AT_ONCE = 100_000


def has_numbers(path: Path) -> bool:
    return NUMBER_ID in pq.read_schema(path).names


def view_of(path: Path) -> View:
    ids, *others = pq.read_schema(path)
    features = [field for field in others if field.name not in (STAMP.name, NUMBER_ID)]
    return View.of_schema(path.parent.name, pa.schema([ids.with_name(_plain(ids.name)), *features]))


def read_part(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as file:
        stored = {_plain(name): name for name in file.schema_arrow.names if name != NUMBER_ID}
        names = columns or list(stored)
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=[stored[name] for name in names]):
            yield pa.table(batch.rename_columns(names))


class PartWriter:
    def __init__(self, path: Path, view: View, with_numbers: bool) -> None:
        self.schema = stored = view.schema.append(STAMP)
        self._with_numbers = with_numbers
        if with_numbers:
            stored = stored.set(0, pa.field(TEXT_ID, TEXT)).append(pa.field(NUMBER_ID, COUNT))
        repetitive = [feature.name for feature in view.features if feature.type in (TEXT, COUNT)]
        self._file = pq.ParquetWriter(
            path, stored, compression="zstd", use_dictionary=[*repetitive, STAMP.name], write_statistics=[STAMP.name]
        )

    def write_table(self, rows: pa.Table) -> None:
        if self._with_numbers:
            rows = rows.rename_columns({USER: TEXT_ID}).append_column(NUMBER_ID, numbers_of(rows[0]))
        self._file.write_table(rows)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _plain(column: str) -> str:
    return USER if column == TEXT_ID else column
