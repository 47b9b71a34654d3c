"""Damaged snapshots, torn last files, and what a purge leaves of the journal."""

import json

import polars as pl
import pytest

from kinflow_streams.erasure import without_erased_records
from kinflow_streams.errors import DamagedJournalError, UnreadableFileError
from kinflow_streams.events import column_keys
from kinflow_streams.journal.compaction import compact, compact_wholly
from kinflow_streams.journal.journal import Journal, numbered
from kinflow_streams.journal.parts import read_parts
from kinflow_streams.journal.recovery import intact_journal, reading, recover
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.sources.id_lists import read_ids
from support.journals import append
from support.stored_files import files_holding

DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "emptied": lambda path: path.write_bytes(b""),
    "one bit": lambda path: path.write_bytes(bytes(b ^ (n == 40) for n, b in enumerate(path.read_bytes()))),
    "deleted": lambda path: path.unlink(),
}


def follow(journal, followee):
    append(journal, [{"follower": "a", "followee": followee}], {"kafka:t/0": journal.progress.commit + 1})


def followees(journal):
    return "".join(sorted(read_parts(journal.parts(), ["other"])["other"].drop_nulls()))


@pytest.fixture
def journal(tmp_path):
    """Snapshots of commits 2 and 3, and then commit 4."""
    journal = Journal(tmp_path / "journal")
    for followee in "bcde":
        follow(journal, followee)
        if followee in "cd":
            compact(journal.folder)
    return Journal(journal.folder)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("file", ["*.parquet", "manifest.json"])
def test_the_earlier_snapshot_stands_in_for_a_damaged_one(journal, file, damage):
    DAMAGE[damage](next(journal.snapshot_folder(3).glob(file)))
    assert followees(intact_journal(journal.folder)) == "bcde"

    recovered = recover(journal.folder)
    assert (followees(recovered), recovered.progress.events, numbered(journal.snapshots)) == ("bcde", 4, [2])
    assert recovered.needs_snapshot()


def test_compaction_passes_over_a_damaged_snapshot(journal):
    DAMAGE["one bit"](journal.parts()[0].path)
    compact(journal.folder)
    assert (followees(Journal(journal.folder)), numbered(journal.snapshots)) == ("bcde", [2, 4])


def test_nothing_is_removed_when_both_snapshots_are_damaged(journal):
    for path in journal.snapshots.glob("*/*.parquet"):
        DAMAGE["cut short"](path)
    before = sorted(journal.folder.rglob("*"))
    with pytest.raises(DamagedJournalError, match="backup"):
        recover(journal.folder)
    assert sorted(journal.folder.rglob("*")) == before


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("file", ["commit", "segment"])
def test_a_torn_last_file_takes_its_commit_and_its_offset_back(journal, file, damage):
    DAMAGE[damage](journal.commit_path(4) if file == "commit" else journal.parts()[-1].path)
    recovered = recover(journal.folder)
    assert (followees(recovered), recovered.progress.positions) == ("bcd", {"kafka:t/0": 3})

    follow(recovered, "e")
    assert (followees(recover(journal.folder)), Journal(journal.folder).progress.events) == ("bcde", 4)


def test_a_damaged_commit_before_the_last_is_not_taken_back(journal):
    follow(journal, "f")
    DAMAGE["one bit"](journal.commit_path(4))
    with pytest.raises(DamagedJournalError, match="000004"):
        recover(journal.folder)


def test_a_slow_reader_keeps_its_files(journal):
    with reading(journal.folder) as slow:
        for followee in "fgh":
            follow(journal, followee)
            compact(journal.folder)
        assert followees(slow) == "bcde"
    follow(journal, "i")
    compact(journal.folder)
    assert numbered(journal.snapshots) == [7, 8]


def test_a_purge_leaves_two_snapshots_without_the_user(journal):
    append(journal, [{"user": "leaver", "text": "farewell"}, {"follower": "leaver"}, {"follower": "stayer"}])
    append(journal, [{"type": "erase", "user": "leaver"}])
    journal.note(erases=True)
    erased_at = journal.progress.at
    journal.note(purge="begins")
    follow(journal, "f")
    compact_wholly(journal.folder, journal.progress.commit - 1)

    assert not files_holding(journal.folder, "leaver", "farewell")
    assert len(files_holding(journal.folder, "stayer")) == 2
    DAMAGE["emptied"](Journal(journal.folder).parts()[0].path)
    recovered = recover(journal.folder)
    assert (followees(recovered), recovered.progress.rejected) == ("bcdef", 2)
    assert recovered.progress.unpurged_since == erased_at
    recovered.note(purge="ends")
    assert recovered.progress.unpurged_since is None


@pytest.mark.parametrize(
    ("id", "record", "names_it"),
    [
        ("ann", b'{"actor": {"id": "ann"}}', True),
        ("ann", b'{"user":"ann', True),
        ("ann", b"x;ann;\xff", True),
        ("ann", b"user=ann&age=x", True),
        ("ann", b'{"user": "anna"}', False),
        ("zoë b", json.dumps({"user": "zoë b"}).encode(), True),
        ("zoë b", "a, zoë b ,c".encode(), True),
        ('say "hi"', json.dumps({"user": 'say "hi"'}).encode(), True),
        ("did:plc:x1", b"did:plc:x1 did:plc:x2 oops", True),
        ("25", b'{"follower":25}', True),
        ("25", b"25.0,,", True),
        ("25", b'{"age": 25, "ts": "25"}', False),
    ],
)
def test_a_dead_letter_that_names_an_erased_user_loses_its_record(id, record, names_it):
    letters, erased = pl.DataFrame({"record": [b"{", record, None]}), KeyIndex.of(column_keys(pl.Series([id]), 1))
    assert without_erased_records(letters, erased, 1)["record"].to_list() == [b"{", None if names_it else record, None]


@pytest.mark.parametrize(
    "text",
    ["007\nzoë b\n", "\ufeff007 \r\n\r\nzoë b", 'asked;User ID\r\nx;"007"\r\n;\r\ny; zoë b\r\n', "user\n007\nzoë b"],
)
def test_lists_of_ids_as_people_save_them(tmp_path, text):
    (path := tmp_path / "ids.csv").write_bytes(text.encode())
    assert read_ids(path) == ["007", "zoë b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"ann,2024\n", "header"),
        (b'"ann"\n', "header"),
        (b"user,day\nann\n", "fewer cells"),
        (b"1.23457E+17\n", "spreadsheet"),
        (b"7.0\n", "spreadsheet"),
        ("ann".encode("utf-16"), "UTF-8"),
        (b"\n", "no id"),
    ],
)
def test_a_doubtful_list_of_ids_is_refused(tmp_path, content, cause):
    (path := tmp_path / "ids.txt").write_bytes(content)
    with pytest.raises(UnreadableFileError, match=cause):
        read_ids(path)
