"""`ingest --history`: gives an empty home the history that it would have had."""

import re
import shutil
from collections.abc import Iterator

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

_UNITS = {"m": clock.HOUR // 60, "h": clock.HOUR, "d": clock.DAY, "w": 7 * clock.DAY}


def parse_period(written: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d{0,3})([mhdw])", written.strip().lower())):
        raise KinflowError(f"{written!r} is not a period. Write it like 1d, 6h, 30m or 1w.")
    return int(found[1]) * _UNITS[found[2]]


def record_past(plan: Plan, files: FileRequest, period: int) -> int:
    """Returns the number of periods. It commits nothing, so after a failure it can simply be run again."""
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
            replay.sort(_events(Backfill(files, {}, journal.header.seed)))
            repository.history.create(repository.views)
            repository.history.clear()
            return replay.record(repository.history, plan.feature_options())
        finally:
            shutil.rmtree(scratch)
            release_memory()


def _events(backfill: Backfill) -> Iterator[pl.DataFrame]:
    yield from (decoded.events for decoded, _ in backfill if decoded)
    for report in backfill.reports:
        if report.error:  # it could not be added to the history later
            raise KinflowError(f"{report.path}: {report.error}")
