"""Progress bars with the time left. They show only on a terminal."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, SpinnerColumn, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

from kinflow.estimates import expecting
from kinflow.home import Home
from kinflow_streams.journal.journal import Journal


@contextmanager
def working(description: str, seconds: float | None = None) -> Iterator[None]:
    """With the seconds that it is expected to take, if they are known."""
    started = time.monotonic()
    with _following(description, seconds, lambda: time.monotonic() - started):
        yield


@contextmanager
def estimating(home: Home, description: str, names: Sequence[str], scale: float = 1) -> Iterator[None]:
    """For work that cannot be counted as it goes."""
    with expecting(home, names, scale) as seconds, working(description, seconds):
        yield


@contextmanager
def counting_events(home: Home, description: str, total: int | None = None) -> Iterator[None]:
    """Follows the journal, so it works whichever process does the ingesting."""
    journal = Journal(home.journal)

    def records() -> int:
        journal.refresh()
        return journal.progress.events + journal.progress.rejected

    before = records()
    with _following(description, total, lambda: records() - before, TextColumn("{task.completed:,.0f} records")):
        yield


@contextmanager
def counting_stages() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function to call with the stage, how much of it is done, and of how much."""
    with _bar() as bar:
        task = bar.add_task("", total=None)

        def tell(stage: str, done: int, total: int) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total)

        yield tell


class _TimeLeft(ProgressColumn):
    def render(self, task: Task) -> Text:
        if task.finished:
            return Text("finishing")
        left = task.time_remaining
        return Text(f"about {timedelta(seconds=round(left))} left" if left else "")


def _bar(*extra: ProgressColumn) -> Progress:
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), *extra, TimeElapsedColumn(), _TimeLeft()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)


@contextmanager
def _following(
    description: str, total: float | None, done: Callable[[], float], *extra: ProgressColumn
) -> Iterator[None]:
    with _bar(*extra) as bar:
        task, is_over = bar.add_task(description, total=total), threading.Event()

        def follow() -> None:
            while not bar.disable and not is_over.wait(0.2):
                bar.update(task, completed=done())

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
