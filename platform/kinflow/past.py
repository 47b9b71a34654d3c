"""`ingest --history`: gives an empty home the history that it would have had."""

import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from kinflow.pipeline.plan import Plan
from kinflow_features.history.replay import Replay
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.recovery import recover
from kinflow_streams.locks import try_lock
from kinflow_streams.memory import release_memory
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileRequest
from kinflow_streams.sources.file_sizes import estimate_records

_UNITS = {"m": clock.HOUR // 60, "h": clock.HOUR, "d": clock.DAY, "w": 7 * clock.DAY}


def parse_period(written: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d{0,3})([mhdw])", written.strip().lower())):
        raise KinflowError(f"{written!r} is not a period. Write it like 1d, 6h, 30m or 1w.")
    return int(found[1]) * _UNITS[found[2]]


def record_past(plan: Plan, files: FileRequest, period: int, tell: Callable[[str, int, int], None]) -> int:
    """Returns the number of periods. It commits nothing, so after a failure it can simply be run again.

    `tell` is given the stage, how much of it is done, and of how much.
    """
    home, repository = plan.home, plan.repository()
    if not (lock := try_lock(home.writer_lock)):
        raise KinflowError(f"Another kinflow command is using {home.folder}. --history needs it to itself.")
    with lock:
        journal, scratch = recover(home.journal), home.jobs / "history"
        if journal.progress.events:
            raise KinflowError(
                f"{home.folder} holds events already, and --history needs an empty home. "
                "Choose another --home; or, to finish an interrupted ingest, leave out --history."
            )
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            replay = Replay(period, journal.header.seed, scratch)
            replay.sort(_events(files, journal.header.seed, partial(tell, "Reading the past")))
            repository.history.create(repository.views)
            repository.history.clear()
            return replay.record(repository.history, plan.feature_options(), partial(tell, "Replaying the past"))
        finally:
            shutil.rmtree(scratch)
            release_memory()


def _events(files: FileRequest, seed: int, tell: Callable[[int, int], None]) -> Iterator[pl.DataFrame]:
    backfill, read, expected = Backfill(files, {}, seed), 0, estimate_records(map(Path, files.paths))
    tell(read, expected)
    for decoded, _ in backfill:
        if decoded:
            yield decoded.events
            read += decoded.tally.events + decoded.tally.rejected
            tell(read, expected)
    for report in backfill.reports:
        if report.error:  # it could not be added to the history later
            raise KinflowError(f"{report.path}: {report.error}")
