"""Reads sources, writes journal segments, and routes their events to the shards. It runs in an actor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from kinflow.inbox import attachment_of
from kinflow_features.own import Own
from kinflow_features.sharding.routing import ROUTED_COLUMNS, route
from kinflow_features.state.messages import Batch
from kinflow_streams.arrays import Keys
from kinflow_streams.decoding.decoder import Decoded, decode
from kinflow_streams.erasure import erasures, without_erased, without_erased_records
from kinflow_streams.events import DEAD_LETTER_SCHEMA
from kinflow_streams.journal.journal import Part
from kinflow_streams.journal.parts import read_parts, write_part
from kinflow_streams.journal.records import Segment
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.mapping import OwnNames
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileReport, FileRequest
from kinflow_streams.sources.jetstream_options import JetstreamOptions
from kinflow_streams.sources.jetstream_socket import JetstreamSocket
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_topics import KafkaTopics
from kinflow_streams.sources.posted import PostedEvents
from kinflow_streams.sources.posted_batch import Outcome
from kinflow_streams.tally import Tally

_FILE_RECORDS_AT_ONCE = 100_000


@dataclass
class Reading:
    """All that the coordinator sees of one read. The events themselves go straight to the shards."""

    segment: Segment | None = None
    dead_letters: Segment | None = None
    positions: dict[str, int] = field(default_factory=dict)
    events: int = 0
    erased: Keys = field(default_factory=lambda: np.zeros(0, np.int64))
    has_backlog: bool = False
    is_at_end: bool = False
    outage: str | None = None
    is_away: dict[str, bool] = field(default_factory=dict)  # by server
    lag: dict[str, int] = field(default_factory=dict)
    causes: dict[str, int] = field(default_factory=dict)  # of the rejected records
    files: list[FileReport] = field(default_factory=list)  # so far
    has_finished_files: bool = False
    erasure_requests: list[Path] = field(default_factory=list)
    posted: dict[Path, list[Outcome]] = field(default_factory=dict)


class Reader:
    def __init__(self, segments: Path, seed: int, shards: int, own: Own) -> None:
        self._segments, self._seed, self._shards, self._own = segments, seed, shards, own
        self._erased = KeyIndex()
        self._erasures: dict[Path, Keys] = {}
        self._posts: list[Path] = []
        self._topics: KafkaTopics | None = None
        self._jetstream: JetstreamSocket | None = None
        self._gender_codes: Mapping[str, str] = {}
        self._backfill: Backfill | None = None
        self._file_chunks: Iterator[tuple[Decoded | None, dict[str, int]]] = iter(())

    def replay(self, parts: Sequence[Part]) -> list[Batch]:
        return route(read_parts(parts, ROUTED_COLUMNS), self._seed, self._shards, self._own)

    def forget(self, erased: Keys) -> None:
        self._erased.add(erased)

    def subscribe(self, options: KafkaOptions, offsets: Mapping[str, int], share: int, shares: int) -> None:
        self._topics, self._gender_codes = KafkaTopics(options, offsets, share, shares), options.gender_codes

    def listen(self, options: JetstreamOptions, positions: Mapping[str, int]) -> None:
        self._jetstream = JetstreamSocket(options, positions)

    def show_progress(self, journaled: Mapping[str, int], wait: bool) -> None:
        if self._topics:
            self._topics.show_progress(journaled, wait)

    def start_files(self, request: FileRequest, positions: Mapping[str, int]) -> None:
        self._backfill = Backfill(request, positions, self._seed)
        self._file_chunks = iter(self._backfill)

    def erase(self, request: Path, users: list[int]) -> None:
        self._erasures[request] = np.array(users, np.int64)

    def accept_posts(self, positions: Mapping[str, int], gender_codes: Mapping[str, str], own: OwnNames | None) -> None:
        self._posted = PostedEvents(positions, self._seed, gender_codes, own)

    def post(self, request: Path) -> None:
        self._posts.append(request)

    def read(self, watch_for_end: bool) -> list[Reading | Batch | None]:
        """A reading, then a batch for each shard."""
        reading = Reading()
        decoded = [
            *self._read_topics(reading, watch_for_end),
            *self._read_jetstream(reading, watch_for_end),
            *self._read_files(reading),
            *self._read_posts(reading),
            *self._read_erasures(reading),
        ]
        if not decoded:
            return [reading, *[None] * self._shards]
        events = pl.concat([part.events for part in decoded], rechunk=True)
        dead_letters = pl.concat([part.dead_letters for part in decoded])
        reading.causes = sum((part.tally for part in decoded if part.tally.causes), Tally()).causes
        reading.events = sum(part.tally.events for part in decoded)
        reading.erased = events["key"].filter(events["kind"] == Kind.ERASE.value).to_numpy()
        self.forget(reading.erased)
        events = without_erased(events, self._erased, self._seed)
        dead_letters = without_erased_records(dead_letters, self._erased, self._seed)
        reading.segment = write_part(self._segments, events) if len(events) else None
        reading.dead_letters = write_part(self._segments, dead_letters) if len(dead_letters) else None
        return [reading, *route(events, self._seed, self._shards, self._own)]

    def _read_topics(self, reading: Reading, watch_for_end: bool) -> list[Decoded]:
        if not self._topics:
            return []
        chunks, reading.positions = self._topics.read()
        reading.has_backlog = self._topics.has_backlog
        reading.lag = self._topics.lag
        reading.is_away = {"kafka": self._topics.is_away, "schema_registry": self._topics.is_registry_away}
        reading.outage = None if watch_for_end else self._topics.outage()
        reading.is_at_end = watch_for_end and not reading.has_backlog and self._topics.is_at_end()
        return [decode(chunk, self._seed, self._gender_codes) for chunk in chunks]

    def _read_jetstream(self, reading: Reading, watch_for_end: bool) -> list[Decoded]:
        if not self._jetstream:
            return []
        chunks, positions = self._jetstream.read()
        reading.positions |= positions
        reading.has_backlog |= self._jetstream.has_backlog
        reading.is_away["jetstream"] = self._jetstream.is_away
        reading.outage = reading.outage or self._jetstream.outage()
        reading.is_at_end = (reading.is_at_end if self._topics else watch_for_end) and self._jetstream.is_at_end()
        return [decode(chunk, self._seed, {}) for chunk in chunks]

    def _read_files(self, reading: Reading) -> Iterator[Decoded]:
        records = 0
        for decoded, positions in self._file_chunks:
            reading.positions |= positions
            if decoded:
                yield decoded
                records += decoded.tally.events + decoded.tally.rejected
            if records >= _FILE_RECORDS_AT_ONCE:
                reading.has_backlog = True
                break
        if self._backfill:
            reading.files, reading.has_finished_files = self._backfill.reports, records < _FILE_RECORDS_AT_ONCE
            self._backfill = None if reading.has_finished_files else self._backfill

    def _read_posts(self, reading: Reading) -> Iterator[Decoded]:
        while self._posts:
            reading.posted[request := self._posts.pop(0)] = []
            if batch := attachment_of(request):
                decoded, positions, reading.posted[request] = self._posted.read(batch)
                reading.positions |= positions
                yield decoded

    def _read_erasures(self, reading: Reading) -> Iterator[Decoded]:
        while self._erasures:
            request, users = self._erasures.popitem()
            reading.erasure_requests.append(request)
            yield Decoded(erasures(users), DEAD_LETTER_SCHEMA.to_frame(), Tally({"erase": len(users)}))
