import gzip
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.journal.records import FINISHED
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileRequest
from kinflow_streams.sources.files import file_place, find_files


def read(name, content=None, positions=None, **options):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    backfill = Backfill(FileRequest([name], **options), positions or {}, seed=1)
    decoded = [decoded for decoded, _ in backfill if decoded]
    events = pl.concat([d.events for d in decoded]) if decoded else None
    return events, [row for d in decoded for row in d.dead_letters.iter_rows(named=True)], backfill.reports[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", "follower,followee\n007,é\n7,b\n"),
        ("windows.csv", "\ufeffFollower , FOLLOWEE\r\n007, é\r\n\r\n,\r\n7,b"),
        ("semicolons.csv", 'follower;followee;note\n"007";"é";"x;\ny"\n7;b;\n'),
        ("titled.csv", "Follows, exported on Monday\n\nfollower,followee\n007,é\n7,b\n"),
        ("indexed.csv", ",follower,followee\n0,007,é\n1,7,b\n"),
        ("joined.csv", "follower,followee\n007,é\nfollower,followee\n7.0,b\n"),
        ("stray.tsv", 'follower\tfollowee\tnote\n007\té\t"so he said\n7\tb\t\n'),
        ("spaced.txt", "follower   followee\n007 é\n7 \t b\n"),
        ("commented.txt", "# user, and whom they follow\n# follower\tfollowee\n007\té\n# more\n7\tb\n"),
        ("snap.txt", "# Directed graph, 2 edges\n# FromNodeId\tToNodeId\n007\té\n# page\t2\n7\tb\n"),
        ("graph.edges", "\ufeff% made by hand\r\n  007   é\r\n\r\n# one more\r\n7\tb \r\n"),
        ("graph.el.gz", gzip.compress("007,é\n7,b".encode())),
        ("user-title.csv", "Exported by,user\nfollower,followee\n007,é\n7,b\n"),
        ("tabs.tsv", "followee\tfollower\né\t007\nb\t7\n"),
        ("packed.csv.gz", gzip.compress("follower,followee\n007,é\n7,b\n".encode())),
        ("lines.jsonl", '\ufeff{"follower": "007", "followee": "é"}\r\n\r\n{"follower": 7, "followee": "b"}'),
        ("packed.jsonl.gz", gzip.compress(b'{"follower":"007","followee":"\\u00e9"}\n{"follower":7,"followee":"b"}\n')),
    ],
)
def test_files_as_people_save_them(name, content):
    events, dead_letters, _ = read(name, content)
    assert events["user", "other"].rows() == [("007", "é"), ("7", "b")]
    assert not dead_letters


def test_parquet_columns_of_any_usual_type():
    noon = datetime(2024, 5, 1, 12, tzinfo=UTC)
    table = pl.DataFrame({"User": [7], "post": [12.0], "tags": [["A b"]], "likes": [float("nan")], "ts": [noon]})
    stored = table.to_arrow().set_column(4, "ts", pa.array([noon], pa.timestamp("ms", "+05:30")))
    pq.write_table(stored.set_column(0, "User", pa.array([Decimal("7.00")], pa.decimal256(50, 2))), "posts.parquet")
    events, _, _ = read("posts.parquet")
    assert events["user", "id", "tags", "likes", "ts"].rows() == [("7", "12", ["a b"], None, noon.timestamp() * 1e6)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("headless.csv", "1,2\n3,4\n", "no header"),
        ("genders.txt", "# users\n1 0\n2 1\n", "--columns"),
        ("weighted.edges", "1 2 0.5\n3 4 1\n", "--columns"),
        ("headed.edges", "Source Target\n1 2\n", "`sources`"),
        ("empty.csv", "", "is empty"),
        ("twice.csv", "user,age,Age\na,1,2\n", "two columns named `age`"),
        ("latin.csv", "user,text\na,fine\nb,café\n".encode("latin-1"), "line 3 is not UTF-8"),
        ("wide.csv", "user,text\na,b\n".encode("utf-16"), "not UTF-8"),
        ("open.csv", 'follower,followee\nx,y\na,"b\nc,d\n', "row at line 3 is malformed"),
        ("stray.csv", 'user,text\na,"so\nb,"he said\nc,fine\n', "row at line 2 is malformed"),
        ("spaced.csv", '"follower", "followee"\n"a", "b"\n', "space before the opening quote"),
        ("array.json", '[{"follower": 1, "followee": 2}]', "one JSON object to a line"),
        ("cut.csv.gz", gzip.compress(b"follower,followee\n" + b"a,b\n" * 1000)[:-12], "whole"),
        ("fake.parquet", "follower,followee\n", "whole"),
        ("book.xlsx", "PK", "format is unknown"),
    ],
)
def test_an_unreadable_file_gives_its_cause_and_no_events(name, content, cause):
    events, _, report = read(name, content)
    assert events is None
    assert cause in report.error


def test_bad_rows_are_known_by_their_row_number_across_blocks():
    rows = [f"user{n:09d},{'x' * 40}" for n in range(2, 150_000)]
    rows[0], rows[100_000], rows[100_001], rows[-1] = "one", "a,b,c", ",b", "last"
    events, dead_letters, _ = read("follows.csv", "\n".join(["follower,followee", *rows]))
    assert [letter["position"] for letter in dead_letters] == [2, 100_002, 100_003, 149_999]
    assert dead_letters[1]["record"] == b"a,b,c"
    assert len(events) == len(rows) - 4


def test_a_row_with_empty_cells_takes_its_type_from_the_header():
    _, _, report = read("labels.csv", "user,gender,age\na,,\nb,f,\n")
    assert (report.tally.types, report.tally.rejected) == ({"label": 2}, 0)


def test_a_rounded_id_is_rejected_and_a_missing_value_is_empty():
    events, dead_letters, _ = read("labels.csv", "user,gender,age\n1.23457E+17,f,20\n12e4,NA,30\nNA,m,NULL\n")
    assert events["user", "gender", "age"].rows() == [("12e4", None, 30), ("NA", 2, None)]
    assert [(letter["position"], "rounded" in letter["cause"]) for letter in dead_letters] == [(2, True)]


def test_a_fixed_type_and_time():
    events, _, report = read("gone.csv", "follower,followee,ts\na,b,\na,c,7\n", type="unfollow", as_of=5)
    assert events["live", "ts"].rows() == [(False, 5), (False, 7_000_000)]
    assert report.tally.undated == 0


def test_a_finished_file_is_skipped_and_a_partial_one_resumes_with_the_same_identities():
    whole, _, _ = read("posts.csv", "user,text\na,one\na,two\na,three\n")
    place = file_place(Path("posts.csv"))
    assert read("posts.csv", positions={place: FINISHED})[2].skipped
    assert read("posts.csv", positions={place: 3})[0].equals(whole.tail(1))
    assert read("posts.csv", positions={place: FINISHED}, again=True)[0].equals(whole)


def test_a_file_that_gave_no_event_can_be_tried_again():
    Path("labels.csv").write_text("user,gender\na,1\n")
    *_, (_, positions) = Backfill(FileRequest(["labels.csv"]), {}, seed=1)
    assert len(read("labels.csv", positions=positions, gender_codes={"1": "f"})[0]) == 1


def test_folders_give_their_data_files_in_order(tmp_path):
    for name in ["b.csv", "a/part.parquet", "_temporary/part.parquet", ".b.csv", "notes.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files([Path()]) == [tmp_path / "a/part.parquet", tmp_path / "b.csv"]
    with pytest.raises(UnreadableFileError, match="not a file"):
        find_files([Path("missing.csv")])


def test_a_headerless_file_is_read_once_something_says_what_it_holds():
    events, dead_letters, report = read("a.txt", "# ids\n1 2\n3\n4 5\n", type="follow")
    assert (events["user", "other"].rows(), dead_letters[0]["position"]) == ([("1", "2"), ("4", "5")], 3)
    assert report.notes == ["no header: read as `follower,followee`, since its type is follow"]
    assert "no header" in read("b.csv", "fan,idol\n1,2\n", type="follow")[2].error
    labels = [SourceMapping(files="*.csv", columns=["user", "city", "gender"])]
    assert read("c.csv", "a,New York,f\nb,,m\n", mappings=labels)[0]["user", "gender"].rows() == [("a", 1), ("b", 2)]
    assert read("d.csv", "gender,user\nf,a\n", mappings=labels)[0]["user", "gender"].rows() == [("a", 1)]


def test_each_file_takes_the_mapping_that_matches_its_name():
    mappings = [
        SourceMapping(files="gone-*", type="unfollow"),
        SourceMapping(files="*.csv", type="follow", fields={"follower": "Fan ID", "followee": "id", "ts": "when"}),
    ]
    events, _, report = read("gone-1.csv", "fan id,id,wen\na,b,1\n", mappings=mappings)
    assert events["user", "other", "live"].rows() == [("a", "b", False)]
    assert report.notes == ["no column `when` for `ts`", "ignored columns: wen"]
    assert read("new.csv", "fan id,id\na,b\n", mappings=mappings)[0]["user", "id", "live"].rows() == [("a", None, True)]


def test_paths_into_parquet_and_whole_rows_in_its_dead_letters(monkeypatch):
    monkeypatch.setattr("kinflow_streams.sources.parquet._ROWS_AT_ONCE", 2)
    rows = [{"by": {"id": n if n != 4 else None}, "about": [{"name": f"t{n}"}], "note": b"x"} for n in range(6)]
    pq.write_table(pa.Table.from_pylist(rows), "posts.parquet", row_group_size=3)
    mappings = [SourceMapping(files="*", fields={"user": "by.id", "tags": "about.name"})]
    events, (letter,), _ = read("posts.parquet", mappings=mappings)
    assert events["user", "tags"].rows() == [(str(n), [f"t{n}"]) for n in (0, 1, 2, 3, 5)]
    assert (letter["position"], letter["record"]) == (5, b'{"by":{"id":null},"about":[{"name":"t4"}],"note":"x"}')


def test_a_row_of_totals_and_day_numbers_do_not_pass_in_silence():
    events, (letter,), report = read("posts.csv", "user,tags,likes,ts\nTotal,a,1,45413\nb,,2,45414\nTotal,,3,\n,,,\n")
    assert (events["likes"].to_list(), letter["position"]) == ([1, 2], 4)
    assert "totals" in letter["cause"]
    assert "before 1990" in report.notes[0]


def test_numbers_as_spreadsheets_show_them():
    rows = ["a;1,250", "b;1\u00a0250\u00a0000", "c;25,0", "d;25.0", "e;1.000", "1,234;5", "f;2,5", "10.100.200.123;"]
    events, letters, _ = read("posts.csv", "\n".join(["user;likes", *rows]), type="post")
    assert events["user", "likes"].rows() == [
        ("a", 1250),
        ("b", 1_250_000),
        ("c", 25),
        ("d", 25),
        (rows[-1][:-1], None),
    ]
    assert [letter["cause"][:12] for letter in letters] == ["a count like", "an id looks ", "`likes` is n"]


def test_genders_as_people_type_them_and_a_note_on_other_words():
    events, _, report = read("labels.csv", "user,gender\na,F.\nb,ｍａｌｅ\nc,man\0\nd,weiblich\n")
    assert events["gender"].to_list() == [1, 2, 2, 3]
    assert report.notes[0].startswith("1 genders are neither")
    assert read("labels.csv", gender_codes={"Weiblich": "f"})[0]["gender"].to_list() == [1, 2, 2, 1]


def test_again_does_not_start_over_after_a_reload(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for n, path in enumerate(paths):
        Path(path).write_text(f"follower,followee\nx,{n}\n")
    positions = {place: at for _, moved in Backfill(FileRequest(paths), {}, 0) for place, at in moved.items()}
    resumed = Backfill(FileRequest(paths, again=True, begun=1), positions, 0)
    assert [other for decoded, _ in resumed if decoded for other in decoded.events["other"]] == ["1"]
