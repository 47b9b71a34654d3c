"""Tables and progress for people."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, SpinnerColumn, Task, TextColumn, TimeElapsedColumn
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
def working(description: str, seconds: float | None = None) -> Iterator[None]:
    """With the seconds that it is expected to take, if they are known."""
    started = time.monotonic()
    with _showing(description, seconds, lambda: time.monotonic() - started):
        yield


@contextmanager
def counting_events(home: Home, description: str, total: int | None = None) -> Iterator[None]:
    """Follows the journal, so it works whichever process does the ingesting."""
    journal = Journal(home.journal)

    def records() -> int:
        journal.refresh()
        return journal.progress.events + journal.progress.rejected

    before = records()
    with _showing(description, total, lambda: records() - before, TextColumn("{task.completed:,.0f} records")):
        yield


class _TimeLeft(ProgressColumn):
    def render(self, task: Task) -> Text:
        if task.finished:
            return Text("finishing")
        left = task.time_remaining
        return Text(f"about {timedelta(seconds=round(left))} left" if left else "")


@contextmanager
def _showing(
    description: str, total: float | None, done: Callable[[], float], *extra: ProgressColumn
) -> Iterator[None]:
    """Only on a terminal."""
    console, is_over = Console(stderr=True), threading.Event()
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), *extra, TimeElapsedColumn(), _TimeLeft()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=total)

        def follow() -> None:
            while console.is_terminal and not is_over.wait(0.2):
                bar.update(task, completed=done())

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
