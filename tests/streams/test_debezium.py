import json
import random
from pathlib import Path

import pytest

from kinflow_streams.clock import UNDATED
from kinflow_streams.journal.journal import Journal
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.file_request import FileRequest
from support.homes import write_events
from support.local import LocalPipeline, decode_messages
from support.sources import erase, ingest, replay, stored_events, waiting
from support.stand_ins import NOON, change

TABLES = {
    "follow": {"follower": "owner", "followee": "about"},
    "post": {"user": "owner", "post": "id", "tags": "about", "ts": "created"},
    "like": {"user": "owner", "author": "about"},
    "comment": {"user": "owner", "author": "about"},
}


def decoded(type, *messages, **mapping):
    mapping = SourceMapping(format="debezium", type=type, **{"fields": TABLES.get(type, {})} | mapping)
    return decode_messages(messages, received=NOON + 9, mapping=mapping)


def history(rng, is_pair):
    """A table's changes, a few to the second as MySQL dates them, and the rows that are left."""
    rows, changes = {}, []
    for step in range(300):
        id, at = rng.choice([step, rng.choice([*rows, step])]), NOON + step * 300_000
        old, new = rows.pop(id, None), {"id": id, "owner": rng.randrange(8), "about": f"{rng.randrange(8)}"}
        new["created"] = old["created"] if old else at
        taken = {(row["owner"], row["about"]) for row in rows.values()} if is_pair else ()
        if (new["owner"], new["about"]) in taken or (old and rng.random() < 0.4):
            changes += [change("d", old, at=at - at % 10**6, connector="mysql"), b""] if old else []
            continue
        if old and not is_pair:  # a post that has left its owner does not come back
            new["owner"] = old["owner"] + rng.randrange(2)
        rows[id] = new
        changes.append(change("u" if old else "r" if step < 40 else "c", old, new, at - at % 10**6, "mysql"))
    return changes, list(rows.values())


@pytest.mark.parametrize("type", TABLES)
def test_a_tables_changes_give_the_features_of_its_last_rows(type):
    changes, rows = history(random.Random(1), is_pair=type == "follow")
    wrapped = [{"schema": {}, "payload": each or None} if n % 2 else each for n, each in enumerate(changes)]
    events, letters, tally = decoded(type, *wrapped)
    assert (tally.events, tally.skipped, len(letters)) == (len(changes) - changes.count(b""), changes.count(b""), 0)
    (streamed := LocalPipeline()).apply(events, 1)
    direct = LocalPipeline().send(
        [{"type": type, "id": row["id"]} | {f: row[c] for f, c in TABLES[type].items()} for row in rows]
    )
    counts = [
        {f: {id: n for id, n in values.items() if n} for f, values in pipeline.settled().items() if "trend" not in f}
        for pipeline in (streamed, direct)
    ]
    assert counts[0] == counts[1]
    assert any(counts[0].values())


def test_which_time_a_row_takes():
    row, own = {"owner": 1, "about": "2", "id": 3}, {"created": (NOON - 5) * 1000}
    ops = [change("r", after=row), change("r", after=row | own), change("u", after=row | own), change("c", after=row)]
    assert decoded("post", *ops).events["ts"].to_list() == [UNDATED, NOON - 5, NOON - 5, NOON]
    dated = decoded("like", *ops, fields=TABLES["like"] | {"ts": "created"})
    assert dated.events["ts"].to_list() == [UNDATED, NOON - 5, NOON, NOON]


@pytest.mark.parametrize(
    ("type", "message", "cause"),
    [
        (
            "follow",
            change("d", {"id": 5, "owner": None, "about": None}),
            "lacks `follower` and `followee`.*IDENTITY FULL",
        ),
        ("follow", change("d", {"id": 5, "owner": 0, "about": 0}), "lacks `follower` and `followee`.*IDENTITY FULL"),
        ("post", change("d", {"id": 5, "owner": ""}), "lacks `user`.*REPLICA IDENTITY FULL"),
        ("like", change("d"), "lacks `user` and `id`.*REPLICA IDENTITY FULL"),
        ("post", change("u", after={"id": 5, "owner": 1, "text": "__debezium_unavailable_value"}), "`text`.*FULL"),
        ("like", change("c", after={"owner": 1, "about": 2}), "needs `id`"),
        ("post", change("d", {"id": 5, "owner": [1], "created": 5}), r"\$.user"),
        ("post", change("t"), "truncated"),
        ("follow", {"owner": 1, "about": 2}, "do not flatten"),
        ("follow", {"op": "c", "after": {"owner": 1, "about": 2}}, "its time"),
        ("follow", change("c", after="{}"), "not a Debezium message"),
        (None, change("c", after={"user": 1}), "needs a `type`"),
    ],
)
def test_a_change_that_cannot_be_applied_is_one_letter_that_says_why(type, message, cause):
    events, letters, _ = decoded(type, {"schema": {"type": "struct"}, "payload": message})
    assert (len(events), list(map(json.loads, letters["record"]))) == (0, [message])
    assert letters["cause"].str.contains(cause).all()


def test_what_a_partial_old_row_still_tells():
    by_id = decoded("follow", change("d", {"id": 5, "owner": 1, "about": 0})).events
    assert by_id["user", "other", "id", "live"].rows() == [("1", None, "5", False)]
    old = {"id": 5, "owner": 1, "text": "#long"}
    edit = change("u", old, old | {"text": "__debezium_unavailable_value"})
    assert decoded("post", edit).events["tags", "live"].rows() == [(["long"], True)]


def test_labels_profiles_and_opt_outs_go_with_their_rows():
    row = {"user": "a", "gender": "f", "age": 30}
    kept, cleared = change("u", row, row | {"age": 31}), change("u", row, row | {"gender": None})
    assert decoded(None, kept, cleared).events["live", "gender", "age"].rows() == [
        *[(True, 1, None), (True, None, 31)],
        *[(False, None, None), (False, None, None), (True, None, 30)],
    ]
    gone = change("d", {"user": "a", "text": "bio"})
    tallies = [decoded(type, gone).tally.types for type in ("label", "profile", "opt_out", "erase")]
    assert tallies == [{"unlabel": 1}, {"profile": 1}, {"opt_in": 1}, {}]
    assert decoded("profile", gone).events["text"].to_list() == [None]


def test_a_flag_can_mark_a_row_as_deleted():
    row, mapping = {"user": 1, "post": 2, "gone": False}, {"types": {"false": "post", "true": "delete_post"}}
    changes = [change("c", after=row), change("u", row, row | {"gone": True}), change("d", row | {"gone": True})]
    assert decoded(None, *changes, fields={"type": "gone"}, **mapping).events["live"].to_list() == [True, False]


def test_letters_of_a_file_are_replayed_as_changes_and_erased(tmp_path):
    journal, rows = Journal(tmp_path / "journal"), [{"follower": name, "about": 2} for name in ("ann", "bob")]
    path = write_events("changes.jsonl", [change("d", row) for row in rows])
    assert "--format debezium" in ingest(journal, FileRequest([path])).error
    debezium = [SourceMapping(files="*", format="debezium")]
    assert ingest(journal, FileRequest([path], type="follow", mappings=debezium)).tally.rejected == 2
    Path("a.csv").write_text("follower,followee\na,b\n")
    assert "a table cannot" in ingest(journal, FileRequest(["a.csv"], mappings=debezium)).error
    erase(journal, "ann")
    replay(journal := Journal(journal.folder), mappings=[SourceMapping(files="*", fields={"followee": "about"})])
    assert stored_events(journal)["user", "other", "live"].rows()[1:] == [("bob", "2", False)]
    assert [letter["record"] for letter in waiting(journal)] == [None]
