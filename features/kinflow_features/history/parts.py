"""A folder for each view, of parts that never change unless a purge rewrites them. A part names each id once."""

import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import pyarrow as pa

from kinflow_features.history.part_file import NUMBER_ID, STAMP, TEXT_ID, PartWriter, has_numbers, read_part, view_of
from kinflow_features.serving.views import USER, USER_GRAPH, VIEWS, Update, View, Views
from kinflow_streams import clock, durable

_EMPTY = "empty.parquet"  # Feast needs one part from the start


class History:
    def __init__(self, folder: Path, with_numbers: bool = False) -> None:
        self.folder, self._with_numbers = folder, with_numbers

    @classmethod
    def of(cls, repository: Path, with_numbers: bool | None = None) -> Self:
        """By default, in the form that it has."""
        folder = repository / "data" / "history"
        sample = folder / USER_GRAPH.name / _EMPTY
        return cls(folder, sample.exists() and has_numbers(sample) if with_numbers is None else with_numbers)

    def id_column(self, view: View, as_number: bool) -> str:
        if not (self._with_numbers and view.entity == USER):
            return view.entity
        return NUMBER_ID if as_number else TEXT_ID

    def views(self) -> Iterator[View]:
        """Also those whose definition is gone: their history stays, and so must be purged."""
        yield from VIEWS.values()
        for empty in sorted(self.folder.glob(f"*/{_EMPTY}")):
            if empty.parent.name not in VIEWS:
                yield view_of(empty)

    def create(self, views: Views = VIEWS) -> None:
        """A view whose columns have changed loses its parts, which Feast could not read beside the new ones."""
        self.clear(old for old in self.views() if _columns(old) != _columns(views.get(old.name, old)))
        for view in views.values():
            (self.folder / view.name).mkdir(parents=True, exist_ok=True)
            with_numbers = self._with_numbers and view.entity == USER
            with durable.replacing(self.folder / view.name / _EMPTY) as draft:
                PartWriter(draft, view, with_numbers).close()
            for path in (path for path in self.parts(view) if has_numbers(path) != with_numbers):
                with durable.replacing(path) as draft, open_part(draft, view) as writer:
                    for rows in read_part(path):
                        writer.write_table(rows.cast(writer.schema))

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


def open_part(path: Path, view: View) -> PartWriter:
    """In the form of the folder's other parts."""
    return PartWriter(path, view, has_numbers(path.with_name(_EMPTY)))


def stamped(rows: pa.Table, at: int) -> pa.Table:
    return rows.append_column(STAMP, pa.repeat(pa.scalar(at, STAMP.type), len(rows)))


class NewParts:
    """One for each view that is given rows. Feast sees them once they are sealed."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._drafts: dict[str, tuple[Path, PartWriter]] = {}

    def add(self, update: Update, at: int) -> None:
        """A removed row becomes a row of nulls."""
        view = update.shape
        if not len(update.rows) + len(update.removed):
            return
        if view.name not in self._drafts:
            draft = durable.draft_in(self._history.folder / view.name)
            self._drafts[view.name] = draft, open_part(draft, view)
        rows = pa.Table.from_batches([update.rows, view.null_rows(update.removed)])
        self._drafts[view.name][1].write_table(stamped(rows, at))

    def seal(self) -> None:
        while self._drafts:
            draft, writer = self._drafts.popitem()[1]
            writer.close()
            durable.move_file(draft, draft.with_name(f"{clock.now():017d}-{uuid.uuid4().hex[:8]}.parquet"))
