"""Whether each job's last run failed, whoever started it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kinflow.home import Home
from kinflow_training.job import TooLittleDataError
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, PARADOX, TEXT


@contextmanager
def noting_outcome(home: Home, name: str) -> Iterator[None]:
    """A young home with too little data is no failure."""
    mark = home.jobs / f"{name}.failed"
    try:
        yield
    except TooLittleDataError:
        mark.unlink(missing_ok=True)
        raise
    except Exception:
        with suppress(OSError):  # the job's own error says more
            mark.touch()
        raise
    mark.unlink(missing_ok=True)


def failed_jobs(home: Home) -> dict[str, bool]:
    return {name: (home.jobs / f"{name}.failed").exists() for name in (DEMOGRAPHICS, HASHTAGS, TEXT, PARADOX)}
