import json
from contextlib import closing
from pathlib import Path

import pytest

from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.sources.file_request import FileRequest
from support.homes import ScratchHome, write_events
from support.sources import ingest
from support.stand_ins import FOLLOW, NOON, JetstreamStandIn, RegistryStandIn, avro_record, commit


@pytest.fixture
def idle_home(tmp_path):
    """For commands that start no pipeline."""
    return ScratchHome(tmp_path / "home")


def test_a_dry_run_shows_types_times_and_rejects_under_the_settings_mapping(idle_home):
    Path("kinflow.toml").write_text(
        '[[sources]]\nfiles = "log-*.csv"\nfields = { type = "verb", follower = "Who", followee = "whom" }\n'
        'types = { sub = "follow", unsub = "unfollow" }\n'
    )
    Path("log-1.csv").write_text("verb,who,whom,ts\nsub,a,b,2024-05-01\nwave,a,b,\nunsub,a,b,2024-06-01 12:30\n")
    lines = idle_home.run("ingest", "log-1.csv", "--dry-run").stdout.splitlines()
    assert lines[0].endswith("2 events (1 follow, 1 unfollow)")
    assert lines[1] == "  from 2024-05-01T00:00:00Z to 2024-06-01T12:30:00Z"
    assert lines[2].startswith("  1 rejected: `type` is none of")
    assert lines[2].endswith("(first at row 3)")
    Path("pairs.txt").write_text("a f\nb m\n")
    report = idle_home.json("ingest", "pairs.txt", "--columns", "user, gender", "--dry-run")
    assert report["files"][0]["tally"]["types"] == {"label": 2}
    assert not idle_home.folder.exists()


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[[sources]]\ntype = "follow"', "`topic` or `files`"),
        ('[[sources]]\ntopic = "t"\nfields = { src = "follower" }', "no field 'src'"),
        ('[[sources]]\ntopic = "t"\ntypes = { follow = "sub" }', "no event type 'sub'"),
        ('[kafka]\ntypes = { t = "folow" }', "no event type 'folow'"),
        ('[[sources]]\ntopic = "t"\nformat = "avro"', "schema_registry.url"),
        ('[[sources]]\nurl = "ws://127.0.0.1:1"', 'needs format = "jetstream"'),
        ('[[sources]]\ntopic = "t"\nformat = "jetstream"\ntype = "post"', "takes no `type`"),
        ('[schema_registry]\nurl = "http://me:hunter2@127.0.0.1:1"', "^(?!.*hunter2).*no login in it"),
        ('[schema_registry]\npassword = "hunter2"', "^(?!.*hunter2).*needs both"),
        ('[kafka]\nusername = "me"', "kafka.password"),
    ],
)
def test_a_wrong_source_setting_is_named(idle_home, toml, cause):
    Path("kinflow.toml").write_text(toml)
    with pytest.raises(KinflowError, match=cause):
        idle_home.run("run", "--kafka", "127.0.0.1:1", "--topic", "t")


def test_run_refuses_a_start_before_retention(idle_home, kafka, monkeypatch):
    topic = kafka.create_topic(kafka.topic())
    kafka.send(topic, [{}, {}])
    kafka.delete_records(topic, 0, 1)
    monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", kafka.api_version)
    with pytest.raises(KinflowError, match="before 2024-05-01T00:00:00Z"):
        idle_home.run("run", "--kafka", kafka.servers, "--topic", topic, "--from", "2024-05-01")


def test_dead_letters_are_listed_by_cause_as_plain_text(idle_home):
    Path("a.jsonl").write_bytes(b'{"user": "a", "age": 0}\n\x1b[2J\xff\n{"user": "\xc2\x9b[red]", "age": 0}\n')
    ingest(Journal(idle_home.folder / "journal"), FileRequest(["a.jsonl"]))
    assert idle_home.run("dead-letters").stdout.splitlines() == [
        "2  `age` is not a whole number from 1 to 120",
        '  a.jsonl:1  {"user": "a", "age": 0}',
        r'  a.jsonl:3  {"user": "\x9b[red]", "age": 0}',
        "1  not a JSON event: JSON is malformed: invalid character",
        r"  a.jsonl:2  \x1b[2J\xff",
    ]
    (cause,) = idle_home.json("dead-letters", "--cause", "`age`", "--examples", "1")["causes"]
    assert (cause["count"], [letter["record"] for letter in cause["examples"]]) == (2, [{"user": "a", "age": 0}])
    assert "2 rejected: `age`" in idle_home.run("dead-letters", "--replay", exit_code=1).output
    assert Journal(idle_home.folder / "journal").progress.rejected == 3


def test_replayed_letters_are_served_and_no_longer_count_as_rejected(home, monkeypatch):
    events = [{"user": "a", "gender": 1}, {"user": "b", "gender": 2}, {"follower": "a"}]
    ingest(Journal(home.folder / "journal"), FileRequest([write_events("a.jsonl", events)]))
    home.run("dead-letters", "--export", "out.jsonl")
    Path("out.jsonl").write_text(Path("out.jsonl").read_text().replace('"follower"', '"followee": "b", "follower"'))
    monkeypatch.setenv("KINFLOW_GENDER_CODES", json.dumps({"1": "female"}))
    assert home.json("dead-letters", "--edits", "out.jsonl")["events"] == 2
    assert home.get("user_propagation:female", "b") == [pytest.approx(1, abs=0.01)]
    assert (home.json("status")["events"], home.json("status")["rejected"]) == (2, 1)
    assert home.json("dead-letters")["rejected"] == 1


def test_a_jetstream_capture_is_named_on_the_command_line(idle_home):
    write_events("capture.jsonl", [commit("a", FOLLOW, "k", {"subject": "b"}), commit("a", "other", "k")])
    lines = idle_home.run("ingest", "capture.jsonl", "--format", "jetstream", "--dry-run").stdout.splitlines()
    assert lines[0].endswith("1 events (1 follow)")
    assert lines[2] == "  1 messages are no event, and were skipped"


def test_run_reads_avro_and_a_jetstream_together_and_stores_no_login(home, kafka, monkeypatch):
    follows = [commit(name, FOLLOW, "k", {"subject": "b"}, NOON + n) for n, name in enumerate("xyz")]
    with RegistryStandIn("me:hunter2") as registry, closing(JetstreamStandIn(follows[:2])) as jetstream:
        schema, topic = avro_record("Follow", follower="string", followee="string"), kafka.topic()
        known = registry.framed(registry.register(schema), {"follower": "a", "followee": "b"})
        kafka.send(topic, [known, b"\0\0\0\0\x02\x02c\x02b"])
        Path("kinflow.toml").write_text(
            f'[[sources]]\ntopic = "*"\nformat = "avro"\n[[sources]]\nurl = "{jetstream.url}"\nformat = "jetstream"\n'
            f'[schema_registry]\nurl = "{registry.url}"\nusername = "me"\n'
        )
        monkeypatch.setenv("KINFLOW_SCHEMA_REGISTRY__PASSWORD", "hunter2")
        monkeypatch.setenv("KINFLOW_KAFKA__API_VERSION", kafka.api_version or "")
        status = home.json("run", "--kafka", kafka.servers, "--topic", topic, "--until-idle")
        assert (status["events"], status["rejected"]) == (3, 1)
        jetstream.messages = follows
        assert home.json("run", "--jetstream", jetstream.url, "--until-idle")["events"] == 4
        registry.register(schema | {"name": "Later"})
        assert home.json("dead-letters", "--replay")["events"] == 1
    assert home.get("user_graph:followers", "b") == [5]
    assert not [path for path in home.folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
