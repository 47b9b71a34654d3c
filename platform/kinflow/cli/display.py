"""Tables and progress for people."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from kinflow.home import Home
from kinflow.reports.cells import cell, printable
from kinflow_streams.journal.journal import Journal


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console()
    Console(width=console.width if console.is_terminal else 10_000).print(table)


@contextmanager
def working(description: str) -> Iterator[None]:
    with _progress() as progress:
        progress.add_task(description, total=None)
        yield


@contextmanager
def counting_events(home: Home, description: str, total: int | None = None) -> Iterator[None]:
    """Follows the journal, so it works whichever process does the ingesting."""
    journal, done = Journal(home.journal), threading.Event()
    before = journal.progress.events + journal.progress.rejected
    with _progress(TextColumn("{task.completed:,.0f} records")) as progress:
        task = progress.add_task(description, total=total)

        def follow() -> None:
            while not done.wait(0.2):
                journal.refresh()
                progress.update(task, completed=journal.progress.events + journal.progress.rejected - before)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _progress(*extra: TextColumn) -> Progress:
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), *extra, TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
