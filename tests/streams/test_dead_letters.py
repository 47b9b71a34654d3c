import json
from collections import Counter
from pathlib import Path

import msgspec
import polars as pl
import pytest

from kinflow_streams.dead_letters import waiting_letters, write_export
from kinflow_streams.journal.parts import read_file, write_part
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.backfill import Backfill
from kinflow_streams.sources.file_request import FileRequest, Replay
from kinflow_streams.sources.posted import PostedEvents
from kinflow_streams.sources.posted_batch import Batch, Post
from support.sources import commit, erase, ingest, replay, stored_events, waiting

CODES = {"1": "f"}


def labels(journal, *genders):
    Path("labels.csv").write_text("user,gender\n" + "".join(f"u{n},{gender}\n" for n, gender in enumerate(genders)))
    ingest(journal, FileRequest(["labels.csv"]))


@pytest.mark.parametrize("name", ["likes.csv", "likes.jsonl", "likes.parquet"])
def test_a_new_mapping_gives_the_events_that_it_would_have_given_at_first(journal, name):
    rows = pl.DataFrame({"user": [7.0, 8.0, 8.0], "Of": ["b", "c", "c"], "ts": [1_700_000_000, None, None]})
    {"likes.csv": rows.write_csv, "likes.jsonl": rows.write_ndjson, "likes.parquet": rows.write_parquet}[name](name)
    mappings = [SourceMapping(files="likes.*", type="comment", fields={"author": "Of"})]
    assert ingest(journal, FileRequest([name], type="like", as_of=5)).tally.rejected == 3
    assert replay(journal, mappings=mappings).tally.types == {"like": 3}
    (at_first, _), _ = Backfill(FileRequest([name], "like", 5, mappings=mappings), {}, journal.header.seed)
    assert stored_events(journal).equals(at_first.events)
    assert not waiting(journal)


def test_a_replay_that_dies_accepts_each_letter_once(journal, monkeypatch):
    monkeypatch.setattr("kinflow_streams.dead_letters._AT_ONCE", 2)
    labels(journal, 1, 2, 1, 1, 1)
    steps = iter(Backfill(FileRequest([], gender_codes=CODES, replay=Replay(str(journal.folder))), {}, 1))
    commit(journal, *next(steps))
    next(steps)  # and it dies before this is committed
    assert [replay(journal, gender_codes=CODES).tally.events for _ in range(2)] == [3, 0]
    assert stored_events(journal)["user"].to_list() == ["u0", "u2", "u3", "u4"]
    assert [letter["position"] for letter in waiting(journal)] == [3]


def test_letters_that_were_not_chosen_or_cannot_be_read_keep_waiting(journal):
    Path("a.csv").write_text("user,gender,age\na,1,\nb,f,200\nc,f\n")
    ingest(journal, FileRequest(["a.csv"]))
    before = waiting(journal)
    assert replay(journal, cause="`AGE`", gender_codes=CODES).tally.rejected == 1
    blind = [SourceMapping(files="*", fields={"user": "x", "gender": "y", "age": "z"})]
    assert replay(journal, mappings=blind).tally.rejected == 3
    assert sorted(waiting(journal), key=lambda letter: letter["position"]) == before


def test_an_edited_export_mends_its_letters_once_and_in_their_places(journal):
    Path("a.csv").write_text("user,text\na,fine\nb,one,two\nc,un,touched\n,removed\n")
    ingest(journal, FileRequest(["a.csv"], as_of=5))
    assert write_export(Path("out.jsonl"), waiting_letters(journal, {})) == 3
    first, second, _ = map(json.loads, Path("out.jsonl").read_text().splitlines())
    first["record"] = {"user": "b", "text": "one,two"}
    Path("out.jsonl").write_text(f"\ufeff{json.dumps(first)}\n\n{json.dumps(second)}\n")
    assert [replay(journal, edits="out.jsonl").tally.events for _ in range(2)] == [1, 0]
    assert stored_events(journal)["text", "ts"].rows() == [("fine", 5), ("one,two", 5)]
    assert [letter["position"] for letter in waiting(journal)] == [4, 5]
    Path("out.jsonl").write_text("{")
    assert "Line 1" in replay(journal, edits="out.jsonl").error


def test_an_erased_letter_is_never_replayed(journal):
    labels(journal, 1, 1)
    write_export(Path("out.jsonl"), waiting_letters(journal, {}))
    (path,) = journal.dead_letter_files()
    read_file(path).with_columns(record=pl.when(pl.col("position") != 2).then("record")).write_parquet(path)
    replay(journal, edits="out.jsonl", gender_codes=CODES)
    replay(journal, gender_codes=CODES)
    assert stored_events(journal)["user"].to_list() == ["u1"]
    assert [(letter["position"], letter["record"]) for letter in waiting(journal)] == [(2, None)]


def test_letters_with_only_four_columns_are_replayed(journal):
    old = {"source": "kafka:t/0", "position": 3, "cause": "a number", "record": [b'{"user":"old","gender":"1"}']}
    journal.commit([], [write_part(journal.segments, pl.DataFrame(old).cast({"position": pl.Int64}))], {}, 0)
    labels(journal, 1)
    replay(journal, gender_codes=CODES, as_of=5)
    assert stored_events(journal)["user", "ts"].rows() == [("old", 5), ("u0", 5)]


def test_erasure_finds_a_user_under_any_name_in_any_form_of_letter(journal):
    def messages(id):
        about = [{"by": {"ids": [id]}}, {"likes": id}, {"uri": f"at://{id}/post/1"}, {"inner": json.dumps({"u": id})}]
        return [json.dumps(record | {"ts": "soon"}) for record in about]

    ids = {"gone": [4711, "did:plc:gone"], "kept": [47110, "did:plc:gone2"]}
    for name, (number, did) in ids.items():
        Path(f"{name}.jsonl").write_text("\n".join(messages(number) + messages(did)))
        Path(f"{name}.csv").write_text(f"Who,ts\n{number}.0,soon\n{did},soon,extra\n")
        pl.DataFrame({"who": [float(number)], "ts": ["soon"]}).write_parquet(f"{name}.parquet")
    hidden = [json.dumps({"text": "x" * 2**22, "who": 4711}).encode(), b"\0\0\0\0\x01\xce\x49"]
    Path("gone-unseen.jsonl").write_bytes(b"\n".join(hidden))
    mappings = [SourceMapping(files="*", type="opt_out", fields={"user": "who"})]
    ingest(journal, FileRequest([path.name for path in Path().glob("*.*")], mappings=mappings))
    letters = waiting(erase(journal, "4711", "did:plc:gone"))
    found = Counter((letter["source"][:4], letter["record"] is None) for letter in letters)
    assert found == {("gone", True): 13, ("kept", False): 11}


def test_a_posted_letter_is_not_replayed_under_the_mapping_of_files(journal):
    messages = [b'{"type": "label", "user": "ann", "gender": 1}', b'{"type": "unlike", "user": "bob"}']
    batch = msgspec.msgpack.encode(Batch(1, [Post(messages, 5)]))
    commit(journal, *PostedEvents({}, journal.header.seed, {}).read(batch)[:2])
    report = replay(journal, mappings=[SourceMapping(files="*", type="post")], gender_codes=CODES)
    assert report.tally.types == {"label": 1}
    assert [letter["cause"] for letter in waiting(journal)] == ["`id` is missing"]
