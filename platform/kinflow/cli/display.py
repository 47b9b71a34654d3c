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
from kinflow_streams.journal.journal import Journal


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(cell, value[:8])) + (f" … ({len(value)})" if len(value) > 8 else "")
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    Console().print(table)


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
