"""Carries out the inbox's requests. Each is answered once its effect can be read from Feast; posted events, sooner."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from kinflow.inbox import Erase, Held, Hold, Inbox, Ingest, Ingested, Posted, Promote, Republish, Request, WritePairs
from kinflow.pipeline.reader import Reading
from kinflow_features.sharding.exports import write_pairs
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import is_locked
from kinflow_streams.sources.file_request import FileReport
from kinflow_training.catalogue import promoted_models

if TYPE_CHECKING:
    from kinflow.pipeline.pipeline import Pipeline

# How far each ingest has been committed. It outlives a reload, so that the report stays whole.
IngestProgress = dict[Path, list[FileReport]]


@dataclass
class _Answer:
    result: Any
    written: threading.Event
    purged: Future[None] | None = None


class Requests:
    def __init__(self, inbox: Inbox, pipeline: "Pipeline", progress: IngestProgress) -> None:
        self._inbox, self._pipeline, self._progress = inbox, pipeline, progress
        self._ingesting: Path | None = None
        self._earlier: list[FileReport] = []
        self._losers_before = 0
        self._erasing: dict[Path, Erase] = {}
        self._posted: set[Path] = set()
        self._answers: dict[Path, _Answer] = {}
        self._holds: list[Path] = []
        self._promoting: list[Path] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._taken() or self._holds)

    @property
    def is_held(self) -> bool:
        return bool(self._holds)

    def take(self, takes_events: bool) -> None:
        self._holds = [path for path in self._holds if is_locked(path)]
        for path, request in self._inbox.waiting(self._taken()):
            if self._holds or (isinstance(request, Ingest | Erase | Posted) and not takes_events):
                continue
            try:
                self._begin(path, request)
            except (KinflowError, OSError) as error:
                self._inbox.answer(path, error=str(error))

    def note_commit(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            for path, outcomes in reading.posted.items():
                self._posted.remove(path)
                self._inbox.answer(path, outcomes)
            if self._ingesting and reading.files:
                continued = [now.after(before) for now, before in zip(reading.files, self._earlier, strict=False)]
                longer = max(reading.files, self._earlier, key=len)
                self._progress[self._ingesting] = continued + longer[len(continued) :]

    def follow_up(self, readings: Sequence[Reading]) -> None:
        pipeline = self._pipeline
        for reading in readings:
            if self._ingesting and reading.has_finished_files:
                pipeline.scores.settle()
                result = Ingested(self._progress[self._ingesting], self._undated_losers() - self._losers_before)
                self._answers[self._ingesting], self._ingesting = _Answer(result, pipeline.publisher.barrier()), None
            for path in reading.erasure_requests:
                pipeline.scores.settle()
                purged = pipeline.upkeep.purge_now() if self._erasing.pop(path).now else None
                self._answers[path] = _Answer(None, pipeline.publisher.barrier(), purged)
        while self._promoting and not pipeline.cluster.is_switching:
            self._answers[self._promoting.pop()] = _Answer(None, pipeline.publisher.barrier())
        for path, answer in list(self._answers.items()):
            try:
                if not answer.written.is_set() or (answer.purged and not answer.purged.done()):
                    pipeline.publisher.raise_long_outage()
                    continue
                if answer.purged:
                    answer.purged.result()
                self._inbox.answer(path, answer.result)
            except KinflowError as error:
                self._inbox.answer(path, error=str(error))
            del self._answers[path]
            self._progress.pop(path, None)

    def _taken(self) -> set[Path]:
        return {*filter(None, [self._ingesting]), *self._erasing, *self._posted, *self._promoting, *self._answers}

    def _begin(self, path: Path, request: Request) -> None:
        pipeline = self._pipeline
        match request:
            case Ingest(files) if not self._ingesting:
                self._ingesting, self._losers_before = path, self._undated_losers()
                self._earlier = self._progress.setdefault(path, [])
                pipeline.intake.start_files(replace(files, begun=len(self._earlier)))
            case Erase(users):
                self._erasing[path] = request
                pipeline.intake.erase(path, users)
            case Posted():
                self._posted.add(path)
                pipeline.intake.post(path)
            case WritePairs(folder):
                pipeline.cluster.each(write_pairs, Path(folder))
                pipeline.intake.release_memory()
                self._inbox.answer(path)
            case Promote(model, version):
                models = promoted_models(pipeline.registry, {model: version})  # one that cannot load is refused
                pipeline.registry.promote(model, version)
                pipeline.cluster.prepare(models)
                self._promoting.append(path)
            case Hold():
                self._holds.append(path)
                pipeline.scores.settle()
                held = Held(pipeline.journal.progress.commit, pipeline.clock, asdict(pipeline.options))
                self._answers[path] = _Answer(held, pipeline.publisher.barrier())
            case Republish():
                pipeline.scores.settle()
                self._answers[path] = _Answer(None, pipeline.publisher.barrier(refilled=True))

    def _undated_losers(self) -> int:
        return int(sum(self._pipeline.cluster.each("undated_losers")))
