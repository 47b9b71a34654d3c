"""Reads and decodes a list of files, or the dead letters, and reports on each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from kinflow_streams.decoding.decoder import Decoded, decode
from kinflow_streams.decoding.times import EARLIEST_REAL_TIME
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.records import FINISHED
from kinflow_streams.kinds import Gender
from kinflow_streams.mapping import file_mapping
from kinflow_streams.sources.file_request import FileReport, FileRequest, Replay
from kinflow_streams.sources.files import file_place, read_file
from kinflow_streams.sources.replay import replay_letters
from kinflow_streams.sources.source_file import SourceFile

_EARLY_TIMES = "some times are before 1990: a number in `ts` is epoch seconds, so write dates like 2024-05-01"
_OTHER_GENDERS = "{:,} genders are neither female nor male: if your words mean those, map them in `gender_codes`"
_Steps = Iterator[tuple[Decoded | None, dict[str, int]]]


class Backfill:
    """Iterate it for decoded chunks, each with the positions that it moves. `reports` fills in as it goes."""

    def __init__(self, request: FileRequest, positions: Mapping[str, int], seed: int) -> None:
        self._request, self._positions, self._seed = request, dict(positions), seed
        self.reports: list[FileReport] = []

    def __iter__(self) -> _Steps:
        for path in self._request.paths:
            yield from self._reported(path, self._read)
        if self._request.replay:
            yield from self._reported("dead letters", partial(self._replay, self._request.replay))

    def _reported(self, name: str, read: Callable[[FileReport], _Steps]) -> _Steps:
        self.reports.append(report := FileReport(name))
        try:
            yield from read(report)
        except KinflowError as error:
            report.error = str(error)
        except OSError as error:
            report.error = f"{error.strerror}. The process that holds the home must be able to read it."
        except (Exception, pl.exceptions.PanicException) as error:  # one file must not stop a live pipeline
            report.error = f"it could not be decoded ({type(error).__name__}: {error}). Check its columns' types."

    def _read(self, report: FileReport) -> _Steps:
        request, path = self._request, Path(report.path)
        place = file_place(path)
        after = 0 if request.again and len(self.reports) > request.begun else self._positions.get(place, 0)
        report.skipped, report.resumed = after == FINISHED, 0 < after < FINISHED
        if report.skipped:
            return
        source = SourceFile(path, place, file_mapping(request.mappings, path), request.type, report.notes)
        other_genders = 0
        for chunk, end in read_file(source, after):
            decoded = decode(
                replace(chunk, fixed_type=request.type, as_of=request.as_of), self._seed, request.gender_codes
            )
            report.tally += decoded.tally
            other_genders += int((decoded.events["gender"] == Gender.OTHER.value).sum())
            if decoded.tally.causes.keys() - report.first_rejected.keys():
                firsts = decoded.dead_letters.group_by("cause").agg(pl.col("position").min())
                report.first_rejected = dict(firsts.iter_rows()) | report.first_rejected
            yield decoded, {place: end}
        if report.tally.earliest is not None and report.tally.earliest < EARLIEST_REAL_TIME:
            report.notes.append(_EARLY_TIMES)
        if other_genders:
            report.notes.append(_OTHER_GENDERS.format(other_genders))
        # A file that gave nothing can be tried again as it is, with other settings.
        self._positions[place] = FINISHED if report.gave_events else 0
        yield None, {place: self._positions[place]}

    def _replay(self, replay: Replay, report: FileReport) -> _Steps:
        for decoded, positions in replay_letters(replay, self._request, self._positions, self._seed):
            report.tally += decoded.tally
            yield decoded, positions
