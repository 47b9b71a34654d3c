"""Carries out the inbox's requests. Each is answered once its effect can be read from Feast."""

import threading
from collections.abc import Sequence
from pathlib import Path

from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest, Ingested, Promote, WritePairs
from kinflow.pipeline.intake import Intake
from kinflow.pipeline.reader import Reading
from kinflow.pipeline.scoring import ScorePacing
from kinflow_features.serving.online_store import StoreUnavailableError
from kinflow_features.serving.publisher import Publisher
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.exports import write_pairs
from kinflow_streams.errors import KinflowError
from kinflow_training.catalogue import promoted_models
from kinflow_training.registry import Registry


class Requests:
    def __init__(self, home: Home, cluster: Cluster, intake: Intake, scores: ScorePacing, publisher: Publisher) -> None:
        self._inbox, self._registry = Inbox(home.inbox), Registry(home.models)
        self._cluster, self._intake, self._scores, self._publisher = cluster, intake, scores, publisher
        self._ingesting: Path | None = None
        self._losers_before = 0
        self._publishing: dict[Path, tuple[threading.Event, Ingested | None]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._ingesting or self._publishing)

    def take(self) -> None:
        for path, request in self._inbox.waiting(taken=self._publishing):
            try:
                match request:
                    case Ingest(files) if not self._ingesting:
                        self._ingesting, self._losers_before = path, self._undated_losers()
                        self._intake.start_files(files)
                    case WritePairs(folder):
                        self._cluster.each(write_pairs, Path(folder))
                        self._intake.release_memory()
                        self._inbox.answer(path)
                    case Promote(model, version):
                        models = promoted_models(self._registry, {model: version})  # one that cannot load is refused
                        self._registry.promote(model, version)
                        self._cluster.use(models)
                        self._publishing[path] = self._publisher.barrier(), None
            except (KinflowError, OSError) as error:
                self._inbox.answer(path, error=str(error))

    def follow_up(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            if self._ingesting and reading.finished_files is not None:
                self._scores.settle()
                self._intake.release_memory()
                result = Ingested(reading.finished_files, self._undated_losers() - self._losers_before)
                self._publishing[self._ingesting], self._ingesting = (self._publisher.barrier(), result), None
        for path, (written, outcome) in list(self._publishing.items()):
            try:
                if not written.is_set():
                    self._publisher.raise_long_outage()
                    continue
                self._inbox.answer(path, outcome)
            except StoreUnavailableError as error:
                self._inbox.answer(path, error=str(error))
            del self._publishing[path]

    def _undated_losers(self) -> int:
        return int(sum(self._cluster.each("undated_losers")))
