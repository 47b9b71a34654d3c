"""The way of events into the shards: from the journal at start-up, then from the sources, an epoch at a time."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from kinflow.pipeline.reader import Reader, Reading
from kinflow_features.own import Own
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.hosts import Hosts, Pending
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import group_parts
from kinflow_streams.mapping import OwnNames
from kinflow_streams.memory import release_memory
from kinflow_streams.sources.file_request import FileRequest
from kinflow_streams.sources.jetstream_options import JetstreamOptions
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.stopwatch import timed

log = logging.getLogger(__name__)

_SHOW_PROGRESS_SECONDS = 2.0
_BURST_ROWS = 500_000


class Intake:
    def __init__(self, hosts: Hosts, journal: Journal, cluster: Cluster, readers: int, own: Own) -> None:
        self._hosts, self._journal, self._cluster = hosts, journal, cluster
        self._readers = [
            hosts.start(Reader, journal.segments, journal.header.seed, cluster.size, own) for _ in range(readers)
        ]
        self._has_topics = self._has_files = self._watch_for_end = self.has_applied = False
        self._requests = self._burst_rows = self._burst_ended = 0
        self._reads: list[list[Pending]] = []
        self._show_progress_at = 0.0

    def subscribe(self, options: KafkaOptions, watch_for_end: bool) -> None:
        offsets, count = self._journal.progress.positions, len(self._readers)
        self._hosts.get(
            [self._hosts.call(r, "subscribe", options, offsets, n, count) for n, r in enumerate(self._readers)]
        )
        self._has_topics, self._watch_for_end = True, watch_for_end

    def listen(self, options: JetstreamOptions, watch_for_end: bool) -> None:
        self._hosts.get([self._hosts.call(self._readers[-1], "listen", options, self._journal.progress.positions)])
        self._has_topics, self._watch_for_end = True, watch_for_end

    def replay(self) -> None:
        """The snapshot plus the tail. The next parts are read while the shards apply these."""
        ahead: deque[list[Pending]] = deque()
        for n, parts in enumerate(group_parts(self._journal.parts())):
            ahead.append(
                self._hosts.scatter(self._readers[n % len(self._readers)], self._cluster.size, "replay", parts)
            )
            if len(ahead) > len(self._readers):
                self._cluster.apply([ahead.popleft()], [0])
        while ahead:
            self._cluster.apply([ahead.popleft()], [0])
        self._tell_readers("forget", self._cluster.each("erased")[0])

    def release_memory_after_burst(self, published_until: int) -> None:
        """Once its rows are published, which takes memory too."""
        if self._burst_rows > _BURST_ROWS:
            self._burst_ended = self._journal.progress.at or 0
        self._burst_rows = 0
        if 0 < self._burst_ended < published_until:
            self._burst_ended = 0
            self.release_memory()

    def release_memory(self) -> None:
        self._tell_readers(release_memory)
        self._cluster.each(release_memory)
        release_memory()

    def start_files(self, request: FileRequest) -> None:
        self._hosts.call(self._readers[0], "start_files", request, self._journal.progress.positions)
        self._has_files = True

    def erase(self, request: Path, users: list[int]) -> None:
        self._hosts.call(self._readers[0], "erase", request, users)
        self._requests += 1

    def accept_posts(self, gender_codes: Mapping[str, str], own: OwnNames | None) -> None:
        self._hosts.call(self._readers[0], "accept_posts", self._journal.progress.positions, gender_codes, own)

    def post(self, request: Path) -> None:
        self._hosts.call(self._readers[0], "post", request)
        self._requests += 1

    def epoch(self, on_commit: Callable[[list[Reading]], None]) -> list[Reading]:
        """Take in what has arrived. With no source open, there is no reading.

        1. Each reader has decoded its records and written them as a segment. In a backlog it goes on to the next
           ones; otherwise they would only wait.
        2. One commit records the segments and the source positions that they cover. From here the events are safe.
        3. The shards apply them.
        """
        # 1
        reads = self._reads or self._start_reads()
        with timed("read"):
            readings: list[Reading] = self._hosts.get([read[0] for read in reads])
        for reading in readings:
            self._has_files &= not reading.has_finished_files
            self._requests -= len(reading.erasure_requests) + len(reading.posted)
            if reading.outage:
                log.warning("%s Trying again.", reading.outage)
            if len(reading.erased):
                self._tell_readers("forget", reading.erased)
        self._reads = self._start_reads() if any(reading.has_backlog for reading in readings) else []
        # 2
        first_arrivals, arrival = [], self._journal.progress.arrivals + 1
        segments = [reading.segment for reading in readings if reading.segment]
        for segment in segments:
            first_arrivals.append(arrival)
            arrival += segment.rows
            self._burst_rows += segment.rows
        positions = {place: at for reading in readings for place, at in reading.positions.items()}
        dead_letters = [reading.dead_letters for reading in readings if reading.dead_letters]
        if segments or dead_letters or positions:
            events, erases = sum(reading.events for reading in readings), any(len(each.erased) for each in readings)
            self._journal.commit(segments, dead_letters, positions, events, erases=erases)
        on_commit(readings)
        if time.monotonic() > self._show_progress_at:
            self.show_progress()
        # 3
        if segments:
            self._cluster.apply(
                [read[1:] for read, reading in zip(reads, readings, strict=True) if reading.segment], first_arrivals
            )
            self.has_applied = True
        return readings

    def show_progress(self, wait: bool = False) -> None:
        """Let the consumer group's offsets follow the journal's."""
        self._show_progress_at = time.monotonic() + _SHOW_PROGRESS_SECONDS
        if self._has_topics:
            told = self._tell_readers("show_progress", self._journal.progress.positions, wait)
            self._hosts.get(told if wait else [])

    def _start_reads(self) -> list[list[Pending]]:
        busy = self._readers if self._has_topics else self._readers[: self._has_files or self._requests > 0]
        return [self._hosts.scatter(reader, 1 + self._cluster.size, "read", self._watch_for_end) for reader in busy]

    def _tell_readers(self, method: str | Callable[..., None], *args: object) -> list[Pending]:
        return [self._hosts.call(reader, method, *args) for reader in self._readers]
