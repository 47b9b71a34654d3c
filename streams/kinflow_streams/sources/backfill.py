"""Reads and decodes a list of files, and reports on each."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from kinflow_streams.decoding.decoder import Decoded, decode
from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.journal.records import FINISHED
from kinflow_streams.sources.file_request import FileReport, FileRequest
from kinflow_streams.sources.files import file_place, read_file


class Backfill:
    """Iterate it for decoded chunks, each with the positions that it moves. `reports` fills in as it goes."""

    def __init__(self, request: FileRequest, positions: Mapping[str, int], seed: int) -> None:
        self._request, self._positions, self._seed = request, dict(positions), seed
        self.reports: list[FileReport] = []

    def __iter__(self) -> Iterator[tuple[Decoded | None, dict[str, int]]]:
        for path in self._request.paths:
            self.reports.append(report := FileReport(path))
            try:
                yield from self._read(Path(path), report)
            except UnreadableFileError as error:
                report.error = str(error)
            except OSError as error:
                report.error = f"{error.strerror}. The process that holds the home must be able to read it."
            except (Exception, pl.exceptions.PanicException) as error:  # one file must not stop a live pipeline
                report.error = f"it could not be decoded ({type(error).__name__}: {error}). Check its columns' types."

    def _read(self, path: Path, report: FileReport) -> Iterator[tuple[Decoded | None, dict[str, int]]]:
        request, place = self._request, file_place(path)
        after = 0 if request.again else self._positions.get(place, 0)
        report.skipped, report.resumed = after == FINISHED, 0 < after < FINISHED
        if report.skipped:
            return
        for chunk, end in read_file(path, place, after):
            decoded = decode(
                replace(chunk, fixed_type=request.type, as_of=request.as_of), self._seed, request.gender_codes
            )
            report.tally += decoded.tally
            yield decoded, {place: end}
        # A file that gave nothing can be tried again as it is, with other settings.
        self._positions[place] = FINISHED if report.gave_events else 0
        yield None, {place: self._positions[place]}
