"""Sources read into a journal, with no pipeline."""

from contextlib import closing

import polars as pl

from kinflow_streams.dead_letters import waiting_letters
from kinflow_streams.decoding.decoder import decode
from kinflow_streams.erasure import erasures
from kinflow_streams.events import SCHEMA, column_keys
from kinflow_streams.journal.compaction import write_snapshot
from kinflow_streams.journal.parts import read_file, write_part
from kinflow_streams.places import count_waiting_letters
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileRequest, Replay
from kinflow_streams.sources.kafka_options import KafkaOptions
from kinflow_streams.sources.kafka_topics import KafkaTopics
from support.servers import wait_until


def commit(journal, decoded, positions):
    tables = decoded[:2] if decoded else ([], [])
    parts = [[write_part(journal.segments, table)] if len(table) else [] for table in tables]
    journal.commit(*parts, positions, decoded.tally.events if decoded else 0)


def ingest(journal, request):
    backfill = Backfill(request, journal.progress.positions, journal.header.seed)
    for decoded, positions in backfill:
        commit(journal, decoded, positions)
    return backfill.reports[0]


def erase(journal, *users):
    """Returns the journal with a snapshot that leaves them out."""
    events = erasures(column_keys(pl.Series(users), journal.header.seed))
    journal.commit([write_part(journal.segments, events)], [], {}, len(users))
    return write_snapshot(journal.folder)


def replay(journal, cause=None, edits=None, schemas=None, **options):
    return ingest(journal, FileRequest([], replay=Replay(str(journal.folder), cause, edits, schemas or {}), **options))


def waiting(journal):
    letters = [row for some in waiting_letters(journal, journal.progress.positions) for row in some.rows(named=True)]
    assert len(letters) == count_waiting_letters(journal.progress)
    return letters


def stored_events(journal):
    return pl.concat([pl.DataFrame(schema=SCHEMA), *(read_file(part.path, SCHEMA.names()) for part in journal.parts())])


def subscribed(kafka, topic, journal, share=(0, 1), **options):
    options = KafkaOptions(kafka.servers, [topic], api_version=kafka.api_version, **options)
    return closing(KafkaTopics(options, journal.progress.positions, *share))


def take(source, journal):
    """One read, committed. Returns the count of events so far."""
    chunks, moved = source.read()
    if moved:
        (chunk,) = chunks or [None]
        commit(journal, chunk and decode(chunk, journal.header.seed, {}), moved)
    return journal.progress.events


def drain(kafka, topic, journal, **options):
    with subscribed(kafka, topic, journal, **options) as source:
        wait_until(lambda: take(source, journal) >= 0 and source.is_at_end())
    return stored_events(journal)
