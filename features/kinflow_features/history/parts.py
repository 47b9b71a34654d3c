"""A folder for each view, of parts that never change unless a purge rewrites them. A part names each id once."""

import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kinflow_features.serving.views import COUNT, TEXT, VIEWS, Update, View, Views
from kinflow_streams import clock, durable

STAMP = pa.field("published_at", pa.timestamp("us", "UTC"))
_EMPTY = "empty.parquet"  # Feast needs one part from the start
_ROWS_AT_ONCE = 100_000


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def views(self) -> Iterator[View]:
        """Also those whose definition is gone: their history stays, and so must be purged."""
        yield from VIEWS.values()
        for empty in sorted(self.folder.glob(f"*/{_EMPTY}")):
            if (name := empty.parent.name) not in VIEWS:
                schema = pq.read_schema(empty)
                yield View.of_schema(name, schema.remove(len(schema) - 1))

    def create(self, views: Views = VIEWS) -> None:
        """A view whose columns have changed loses its parts, which Feast could not read beside the new ones."""
        self.clear(old for old in self.views() if _columns(old) != _columns(views.get(old.name, old)))
        for view in views.values():
            (self.folder / view.name).mkdir(parents=True, exist_ok=True)
            with durable.replacing(self.folder / view.name / _EMPTY) as draft:
                pq.write_table(view.schema.append(STAMP).empty_table(), draft)

    def parts(self, view: View) -> list[Path]:
        """Oldest first."""
        return sorted((self.folder / view.name).glob("[0-9]*.parquet"))

    def clear(self, views: Iterable[View] | None = None) -> None:
        for view in self.views() if views is None else views:
            for path in self.parts(view):
                path.unlink()


def _columns(view: View) -> list[tuple[str, int]]:
    return [(feature.name, feature.type.id) for feature in view.features]


def written_at(part: Path) -> int:
    return int(part.name.partition("-")[0])


def read_part(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=columns):
            yield pa.table(batch)


def open_part(path: Path, view: View) -> pq.ParquetWriter:
    repetitive = [feature.name for feature in view.features if feature.type in (TEXT, COUNT)]
    return pq.ParquetWriter(
        path,
        view.schema.append(STAMP),
        compression="zstd",
        use_dictionary=[*repetitive, STAMP.name],
        write_statistics=[STAMP.name],
    )


def stamped(rows: pa.Table, at: int) -> pa.Table:
    return rows.append_column(STAMP, pa.repeat(pa.scalar(at, STAMP.type), len(rows)))


class NewParts:
    """One for each view that is given rows. Feast sees them once they are sealed."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._drafts: dict[str, tuple[Path, pq.ParquetWriter]] = {}

    def add(self, update: Update, at: int) -> None:
        """A removed row becomes a row of nulls."""
        view = update.shape
        if not len(update.rows) + len(update.removed):
            return
        if view.name not in self._drafts:
            draft = durable.draft_in(self._history.folder / view.name)
            self._drafts[view.name] = draft, open_part(draft, view)
        nulls = [pa.nulls(len(update.removed), feature.type) for feature in view.features]
        removed = pa.RecordBatch.from_arrays([update.removed, *nulls], schema=view.schema)
        self._drafts[view.name][1].write_table(stamped(pa.Table.from_batches([update.rows, removed]), at))

    def seal(self) -> None:
        while self._drafts:
            draft, writer = self._drafts.popitem()[1]
            writer.close()
            durable.move_file(draft, draft.with_name(f"{clock.now():017d}-{uuid.uuid4().hex[:8]}.parquet"))
