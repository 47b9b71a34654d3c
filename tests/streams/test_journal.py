import tempfile
from itertools import chain
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinflow_streams.errors import DamagedJournalError, KinflowError, WriterReplacedError
from kinflow_streams.events import SCHEMA, column_keys
from kinflow_streams.journal import compaction
from kinflow_streams.journal.compaction import compact as compact_folder
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import read_file, read_parts
from kinflow_streams.journal.records import Header, encode_record
from kinflow_streams.journal.recovery import recover
from support.histories import batched_histories
from support.journals import append
from support.local import LocalPipeline
from support.naive import assert_serves

FOLLOW = {"type": "follow", "follower": "a", "followee": "b", "ts": 1}


def compact(journal):
    compact_folder(journal.folder)
    journal.refresh()


@settings(max_examples=25)
@given(batched_histories(), st.data())
def test_snapshot_plus_tail_replays_to_the_same_features(batches, data):
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder))
        for batch in batches:
            append(journal, batch)
            if data.draw(st.booleans()):
                with mock.patch.object(compaction, "_MOST_ROWS_IN_MEMORY", data.draw(st.sampled_from([10**6, 8]))):
                    compact(journal)
        pipeline = LocalPipeline(2, journal.header.seed)
        for part in data.draw(st.permutations(Journal(Path(folder)).parts())):
            pipeline.apply(read_parts([part], SCHEMA.names()))
    assert_serves(pipeline.settled(), list(chain(*batches)))


def test_a_snapshot_keeps_winners_tombstones_totals_and_dead_letters(tmp_path):
    journal = Journal(tmp_path)
    append(journal, [FOLLOW, b"{", FOLLOW | {"followee": "c"}], {"x": 3})
    append(journal, [FOLLOW | {"type": "unfollow", "ts": 2}, FOLLOW], {"y": 2})
    compact(journal)
    reopened = Journal(tmp_path)
    assert read_parts(reopened.parts(), ["other", "live"])["other", "live", "arrival"].rows() == [
        ("c", True, 2),
        ("b", False, 3),
    ]
    assert (reopened.progress.events, reopened.progress.rejected) == (4, 1)
    assert reopened.progress.positions == {"x": 3, "y": 2}
    assert [read_file(path)["record"].to_list() for path in reopened.dead_letter_files()] == [[b"{"]]


def test_a_snapshot_does_not_name_an_erased_user(tmp_path):
    journal = Journal(tmp_path)
    like = {"type": "like", "user": "a", "author": "gone", "id": 1, "post": "gone-post"}
    append(journal, [FOLLOW | {"followee": "gone", "id": 1}, {"user": "gone", "text": "gone"}, like])
    append(journal, [{"type": "erase", "user": "gone"}])
    compact(journal)
    assert "gone" not in str(read_parts(journal.parts(), SCHEMA.names()).rows())


def test_stored_rows_follow_the_distinct_follows_and_not_the_events(tmp_path, monkeypatch):
    monkeypatch.setattr("kinflow_streams.journal.journal._LEAST_TAIL_TO_COMPACT", 0)
    journal, follows = Journal(tmp_path), [FOLLOW | {"followee": n} for n in range(5000)]
    append(journal, follows)
    assert not journal.needs_snapshot(identities=5000)  # it would hold the same rows
    for _ in range(12):
        append(journal, follows)
        if journal.needs_snapshot(identities=5000):
            compact(journal)
    assert sum(len(read_file(path)) for path in tmp_path.rglob("*.parquet")) == 3 * 5000


def test_old_commits_and_snapshots_go(tmp_path):
    journal = Journal(tmp_path)
    for _ in range(5):
        append(journal, [FOLLOW])
        compact(journal)
    assert [len(list((tmp_path / name).iterdir())) for name in ("snapshots", "commits", "segments")] == [2, 1, 1]
    assert Journal(tmp_path).progress.events == 5


def test_a_replaced_writer_cannot_commit(tmp_path):
    old, new = Journal(tmp_path), Journal(tmp_path)
    append(new, [FOLLOW])
    with pytest.raises(WriterReplacedError):
        append(old, [FOLLOW, FOLLOW])
    recover(tmp_path)
    assert Journal(tmp_path).progress.events == 1
    assert list(new.segments.iterdir()) == [new.parts()[0].path]


def test_a_replaced_writer_cannot_take_the_name_of_a_pruned_commit(tmp_path):
    old, new = Journal(tmp_path), Journal(tmp_path)
    for _ in range(2):
        append(new, [FOLLOW])
        compact(new)
    with pytest.raises(WriterReplacedError):
        append(old, [FOLLOW])


def test_a_missing_commit_is_noticed_before_anything_is_removed(tmp_path):
    journal = Journal(tmp_path)
    append(journal, [FOLLOW])
    append(journal, [FOLLOW])
    min((tmp_path / "commits").iterdir()).unlink()
    with pytest.raises(DamagedJournalError, match="missing"):
        recover(tmp_path)
    assert len(list(journal.segments.iterdir())) == 2


def test_a_damaged_segment_is_noticed(tmp_path):
    journal = Journal(tmp_path)
    append(journal, [FOLLOW | {"followee": "abcdefgh"}])
    path = journal.parts()[0].path
    path.write_bytes(path.read_bytes().replace(b"abcdefgh", b"abcdefgX"))
    with pytest.raises(DamagedJournalError):
        read_file(path)


def test_a_newer_format_is_refused(tmp_path):
    Journal(tmp_path).header_path.write_bytes(encode_record(Header(3, "id", 1)))
    with pytest.raises(KinflowError, match="Upgrade"):
        Journal(tmp_path)


def test_keys_never_change():
    """Stored erasures depend on them."""
    assert column_keys(pl.Series(["7", "a longer id, é"]), 42).tolist() == [-3249321996517282158, 8956609076083868775]
