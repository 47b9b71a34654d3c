"""Progress bars with the time left. They show only on a terminal."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, ProgressColumn, SpinnerColumn, Task, TextColumn
from rich.text import Text

from kinflow.estimates import expecting
from kinflow.home import Home
from kinflow_streams.journal.journal import Journal

_Batch = TypeVar("_Batch", bound=Sized)


@contextmanager
def working(description: str, seconds: float | None = None) -> Iterator[None]:
    """With the seconds that it is expected to take, if they are known."""
    started = time.monotonic()
    with _following(description, seconds, lambda: time.monotonic() - started, at_end="longer than expected"):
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


def counted(batches: Iterable[_Batch], description: str, rows: int) -> Iterator[_Batch]:
    with counting_stages() as tell:
        tell(description, done := 0, rows)
        for batch in batches:
            yield batch
            tell(description, done := done + len(batch), rows)


class _Spinner(SpinnerColumn):
    """Rich stops its spinner and its clock at the total. Ours is an estimate, and work past it must not look hung."""

    def render(self, task: Task) -> RenderableType:
        return self.spinner.render(task.get_time())


class _Elapsed(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(str(timedelta(seconds=int(task.elapsed or 0))), style="progress.elapsed")


class _TimeLeft(ProgressColumn):
    """Rich's estimate stands still while the count does, so this one counts down from it, and then says nothing."""

    def __init__(self, at_end: str) -> None:
        super().__init__()
        self._at_end, self._completed, self._moved = at_end, 0.0, 0.0

    def render(self, task: Task) -> Text:
        if task.finished:
            return Text(self._at_end)
        if task.completed != self._completed:
            self._completed, self._moved = task.completed, task.get_time()
        left = round((task.time_remaining or 0) - (task.get_time() - self._moved))
        return Text(f"about {timedelta(seconds=left)} left" if left > 0 else "")


def _bar(*extra: ProgressColumn, at_end: str = "finishing") -> Progress:
    console = Console(stderr=True)
    columns = _Spinner(), TextColumn("{task.description}"), BarColumn(), *extra, _Elapsed(), _TimeLeft(at_end)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)


@contextmanager
def _following(
    description: str, total: float | None, done: Callable[[], float], *extra: ProgressColumn, at_end: str = "finishing"
) -> Iterator[None]:
    with _bar(*extra, at_end=at_end) as bar:
        task, is_over = bar.add_task(description, total=total), threading.Event()

        def follow() -> None:
            while not bar.disable and not is_over.wait(0.2):
                bar.update(task, completed=done())

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
