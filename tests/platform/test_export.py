"""`kinflow export`."""

import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.views import (
    HASHTAG_EMBEDDING,
    USER_ACTIVITY,
    USER_DEMOGRAPHICS,
    USER_GRAPH,
    USER_HASHTAGS,
    VIEWS,
)
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.errors import KinflowError
from support.stores import FilledHome, sample_rows

GUARDED = [
    "007",
    "1e5",
    str(2**63 - 1),
    "=1+1",
    "+1",
    "-1",
    "@a",
    "\t=1",
    "＝1",
    "'a",
    "TRUE",
    "sept2",
    "18-24",
    "#N/A",
]
PLAIN = ["ann", "sim12", "東京", 'a,"b"\nc', "marathon"]


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    home = FilledHome(tmp_path_factory.mktemp("people") / "home")
    home.write(USER_GRAPH, user_id=["ann", "bob", "cy", "select"], followers=[500, 20, 300, 1], followees=[1, 2, 3, 4])
    home.write(USER_ACTIVITY, user_id=["ann", "dee"], posts=[9, 1])
    home.write(USER_DEMOGRAPHICS, user_id=["ann", "bob"], age_bucket=["18-24", "65+"], adult_eligible=[True, False])
    home.write(USER_HASHTAGS, user_id=["cy"], top_tags=[["sun", "sea"]])
    home.write(HASHTAG_EMBEDDING, hashtag=GUARDED + PLAIN)
    return home


def read_csv(name, encoding="utf-8-sig"):
    with Path(name).open(encoding=encoding, newline="") as file:
        return list(csv.DictReader(file))


def read_cell(cell, wanted):
    """As the manual says to."""
    if cell == "" or isinstance(wanted, str):
        return cell.removeprefix("'") if cell else None
    return type(wanted).fromisoformat(cell) if hasattr(wanted, "tzinfo") else json.loads(cell)


def test_both_formats_hold_the_exact_values(filled_home):
    for view in VIEWS.values():
        wanted = sample_rows(view).sort_by(view.entity)
        for file in (f"{view.name}.parquet", f"{view.name}.csv"):
            assert filled_home.json("export", view.name, file) == {"rows": 6, "file": file}
        assert pq.read_table(f"{view.name}.parquet").cast(view.schema).sort_by(view.entity) == wanted
        lines = sorted(read_csv(f"{view.name}.csv"), key=lambda line: line[view.entity].removeprefix("'"))
        rows = zip(lines, wanted.to_pylist(), strict=True)
        cells = [{name: read_cell(cell, row[name]) for name, cell in line.items()} for line, row in rows]
        assert wanted.from_pylist(cells, view.schema) == wanted


def test_text_stays_text_in_a_spreadsheet(people):
    people.run("export", "hashtag_embedding", "guarded.csv")
    people.run("export", "hashtag_embedding", "raw.csv", "--raw")
    assert Path("guarded.csv").read_bytes().startswith(b"\xef\xbb\xbfhashtag,")
    assert {row["hashtag"] for row in read_csv("guarded.csv")} == {*PLAIN, *(f"'{text}" for text in GUARDED)}
    assert {row["hashtag"] for row in read_csv("raw.csv", "utf-8")} == {*PLAIN, *GUARDED}


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("Followers >= 1e2", ["ann", "cy"]),
        ("followers > 100 AND user_activity.posts = 0", ["cy"]),
        ("adult_eligible or age_bucket in ('65+', 'it''s')", ["ann", "bob"]),
        ("age_bucket IS NOT DISTINCT FROM NULL AND user_id <> 'select'", ["cy"]),
        ("'sun' = ANY(top_tags)", ["cy"]),
        ("user_id ~ '^\\w{2}$'", ["cy"]),
        ("followers < 0", []),
    ],
)
def test_conditions_reach_other_views(people, where, ids):
    people.run("export", "user_graph", "out.parquet", "--where", where)
    assert sorted(pq.read_table("out.parquet")["user_id"].to_pylist()) == ids
    assert people.run("export", "user_graph", "--count", "--where", where).stdout == f"{len(ids)}\n"


def test_columns_are_chosen_from_any_view(people):
    people.run("export", "user_graph", "a.csv", "--columns", "posts, user_graph:followees", "--where", "followers > 99")
    header, *lines = Path("a.csv").read_text("utf-8-sig").splitlines()
    assert (header, sorted(lines)) == ("user_id,posts,user_graph__followees", ["ann,9,1", "cy,,3"])
    assert people.json("export", "user_paradox", "--count") == {"rows": 0, "file": None}


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("folowers > 1", "Did you mean followers"),
        ('age_bucket = "adult"', "single quotes"),
        ("followers >", "not a valid condition"),
        ("", "not a valid condition"),
        ("followers", "Boolean"),
        ("age_bucket > 3", "cannot compare"),
        ("followers > avg(followers)", "aggregate"),
        ("row_number() OVER () < 2", "only at the row"),
        ("user_id IN (SELECT id FROM read_csv('ids.csv'))", "only at the row"),
        ("user_id IN (FROM read_csv('ids.csv'))", "only at the row"),
        ("true) LIMIT (1", "parenthesis"),
        ("true; DROP TABLE candidates", "cannot be read"),
        ("true /* ' */", "cannot be read"),
    ],
)
def test_a_bad_condition_is_explained(people, where, cause):
    Path("ids.csv").write_text("id\nann\n")
    with pytest.raises(KinflowError, match=cause):
        people.run("export", "user_graph", "--count", "--where", where)


def test_no_file_is_lost_or_left_half_written(people, monkeypatch):
    Path("kept.csv").write_text("mine")
    for arguments, cause in [
        (["kept.csv"], "--overwrite"),
        (["a.xlsx"], ".parquet or .csv"),
        (["no/a.csv"], "no folder"),
        (["a.csv", "--count"], "either"),
        (["a.csv", "--columns", "trend"], "No view of user_id"),
    ]:
        with pytest.raises(KinflowError, match=cause):
            people.run("export", "user_graph", *arguments)
    scan = Lookup.scan

    def interrupted(*arguments):
        yield from scan(*arguments)
        raise StoreUnavailableError("gone")

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(Lookup, "scan", interrupted)
        people.run("export", "user_graph", "kept.csv", "--overwrite")
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"kept.csv": "mine"}
    people.run("export", "user_graph", "kept.csv", "--overwrite")
    assert len(read_csv("kept.csv")) == 4
