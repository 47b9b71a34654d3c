from contextlib import closing

import pytest

from kinflow_streams.clock import HOUR, SECOND
from kinflow_streams.errors import JetstreamUnavailableError, KinflowError, OffsetGapError
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.file_request import FileRequest
from kinflow_streams.sources.jetstream_options import JetstreamOptions
from kinflow_streams.sources.jetstream_socket import JetstreamSocket
from support.homes import write_events
from support.local import LocalPipeline, decode_messages
from support.servers import free_port, wait_until
from support.sources import drain, erase, ingest, replay, stored_events, take, waiting
from support.stand_ins import FOLLOW, LIKE, NOON, POST, JetstreamStandIn, commit

JETSTREAM = SourceMapping("*", "*", format="jetstream")
ANN, BOB = "did:plc:ann", "did:plc:bob"
BOBS_POST = {"uri": f"at://{BOB}/{POST}/p1"}
FEATURES = [{"$type": "app.bsky.richtext.facet#tag", "tag": "C++"}, {"$type": "app.bsky.richtext.facet#link"}]
CREATED = [
    commit(ANN, FOLLOW, "f1", {"subject": BOB, "createdAt": "2099-01-01T00:00:00Z"}),
    commit(BOB, POST, "p1", {"text": "#Sea", "tags": ["sky"], "facets": [{"features": FEATURES}]}),
    commit(ANN, POST, "p2", {"text": "yes", "reply": {"parent": BOBS_POST}}),
    commit(ANN, LIKE, "l1", {"subject": BOBS_POST}),
]
SKIPPED = [
    commit(ANN, "app.bsky.graph.block", "b1", {"subject": 5}),
    commit(ANN, "app.bsky.feed.repost", "r1"),
    commit(ANN, LIKE, "l2", {"subject": {"uri": f"at://{BOB}/app.bsky.feed.generator/cats"}}),
    {"did": ANN, "time_us": NOON, "kind": "identity", "identity": {"did": ANN}},
    {"did": ANN, "time_us": NOON, "kind": "account", "account": {"active": False, "status": "deactivated"}},
    {"did": ANN, "time_us": NOON, "kind": "account", "account": {"active": False}},
]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("kinflow_streams.sources.jetstream_socket._PAUSES", (0.02,))
    monkeypatch.setattr("kinflow_streams.sources.jetstream_socket._QUIET_SECONDS", 0.2)
    with closing(JetstreamStandIn()) as server:
        yield server


def follows(numbers):
    """Three to a microsecond."""
    return [commit(ANN, FOLLOW, f"k{n}", {"subject": str(n)}, NOON + n // 3) for n in numbers]


def followees(journal):
    return list(map(int, stored_events(journal).filter(kind=0)["other"]))


def listening(server, journal, **options):
    return closing(JetstreamSocket(JetstreamOptions(server.url, **options), journal.progress.positions))


def listen_until(count, server, journal, **options):
    with listening(server, journal, **options) as source:
        wait_until(lambda: take(source, journal) >= count and source.is_at_end())


def bobs_counts(*messages):
    events, letters, tally = decode_messages(messages, mapping=JETSTREAM)
    assert (tally.events + tally.skipped, len(letters)) == (len(messages), 0)
    (pipeline := LocalPipeline()).apply(events, 1)
    served, names = pipeline.settled(), ("posts", "hashtags", "comments_received", "likes_received")
    return [served[name].get(BOB, 0) for name in ("user_graph:followers", *(f"user_activity:{n}" for n in names))]


def test_records_count_until_they_or_their_account_are_deleted():
    assert bobs_counts(*CREATED, *SKIPPED) == [1, 1, 3, 1, 1]
    deleted = [commit(m["did"], m["commit"]["collection"], m["commit"]["rkey"], at=NOON + 1) for m in CREATED]
    assert bobs_counts(*CREATED, *deleted) == bobs_counts(*deleted, *CREATED) == [0] * 5
    gone = {"did": ANN, "time_us": NOON, "kind": "account", "account": {"active": False, "status": "deleted"}}
    assert bobs_counts(*CREATED, gone) == [0, 1, 3, 0, 0]


def test_a_file_and_a_topic_give_the_same_events(kafka, journal):
    path = write_events("capture.jsonl", CREATED + SKIPPED)
    assert "--format jetstream" in ingest(journal, FileRequest([path])).error
    tally = ingest(journal, FileRequest([path], mappings=[JETSTREAM])).tally
    assert (tally.types, tally.skipped) == (dict.fromkeys(["follow", "post", "comment", "like"], 1), len(SKIPPED))
    kafka.send(topic := kafka.topic(), CREATED + SKIPPED)
    events = drain(kafka, topic, journal, mappings=[JETSTREAM])
    assert events[:5].equals(events[5:])
    assert (set(events["ts"]), journal.progress.rejected) == ({NOON}, 0)


def test_messages_that_were_read_as_plain_events_can_be_replayed(kafka, journal):
    kafka.send(topic := kafka.topic(), CREATED + SKIPPED)
    assert drain(kafka, topic, journal).is_empty()
    assert replay(journal, mappings=[JETSTREAM]).tally.events == len(CREATED)
    assert not waiting(journal)


@pytest.mark.parametrize("replays_extra", [0, 2])
def test_each_message_counts_once_across_dropped_connections_and_restarts(server, journal, replays_extra):
    server.messages = [*follows(range(4)), {"no": "time"}, *follows(range(4, 20))]
    server.drops_after, server.replays_extra = 8 + replays_extra, replays_extra
    with listening(server, journal, outlasts_outages=True) as source:
        wait_until(lambda: take(source, journal) == 20)
        server.drops_after = None
        server.messages += follows(range(20, 24))
        wait_until(lambda: source.read()[0])  # and it dies before this is committed
    listen_until(24, server, journal)
    assert (followees(journal), journal.progress.rejected) == (list(range(24)), 1)
    assert server.queries[0] == {"wantedCollections": [FOLLOW, POST, LIKE]}
    assert len(server.queries) > 3


def test_a_late_message_is_not_taken_for_an_old_one(server, journal):
    server.messages = follows([0, 30, 3, 6])
    listen_until(4, server, journal)
    assert followees(journal) == [0, 30, 3, 6]


def test_an_endless_read_outlasts_outages_and_another_gives_up(server, journal):
    with listening(server, journal) as ending:
        server.is_up = False
        with pytest.raises(JetstreamUnavailableError, match="HTTP 503"):
            wait_until(lambda: take(ending, journal))
    with listening(server, journal, outlasts_outages=True) as source:
        for count in (1, 2):
            server.is_up = False
            for _ in range(5):
                assert "Jetstream at 127.0.0.1" in wait_until(lambda: take(source, journal) >= 0 and source.outage())
            server.messages, server.is_up = follows(range(count)), True
            wait_until(lambda count=count: take(source, journal) == count)
    assert followees(journal) == [0, 1]


def test_events_that_the_server_no_longer_has_stop_it_until_accepted(server, journal):
    server.messages = follows([0, 3 * HOUR])
    listen_until(1, server, journal, start=NOON + HOUR - SECOND)
    server.messages = follows([6 * HOUR])
    with pytest.raises(
        OffsetGapError, match=r"from 2023-11-14T23:13:20Z.*only from 2023-11-15T00:13:20Z.*--accept-gap"
    ):
        listen_until(2, server, journal)
    listen_until(2, server, journal, accept_gap=True)
    assert followees(journal) == [3 * HOUR, 6 * HOUR]


def test_another_server_is_asked_from_a_little_earlier(server, journal):
    server.messages = follows([0])
    listen_until(1, server, journal)
    with closing(JetstreamStandIn(follows([-3 * SECOND]))) as other:
        listen_until(2, other, journal)
    assert followees(journal) == [0, -3 * SECOND]


def test_bad_messages_are_letters_that_erasure_finds(server, journal):
    causes = {
        "Expected `object`, got `int`": commit(ANN, POST, "p", {"reply": {"parent": BOBS_POST}, "facets": [1]}),
        "is not at://": commit(ANN, LIKE, "l", {"subject": {"uri": "elsewhere"}}),
        "in the future": commit(ANN, POST, "p", at=2**62),
        "limit of 4,194,304 bytes": commit(ANN, POST, "p", {"text": "x" * 2**22}),
    }
    server.messages = [*causes.values(), *follows([3])]
    listen_until(1, server, journal)
    replay(journal, mappings=[SourceMapping(files="*", format="debezium")])
    kept = {
        cause: letter["record"]
        for letter in waiting(erase(journal, BOB))
        for cause in causes
        if cause in letter["cause"]
    }
    assert [kept[cause] is None for cause in causes] == [True, False, False, True]
    assert journal.progress.positions["jetstream-time"] == NOON + 1


def test_addresses():
    assert JetstreamOptions("host.test").url(5).startswith("wss://host.test/subscribe?wantedCollections=app.bsky")
    assert (
        JetstreamOptions("ws://host.test/x?wantedCollections=a").url(5)
        == "ws://host.test/x?wantedCollections=a&cursor=5"
    )
    for address in ("https://host.test", "ws://host.test:port", "host.test?cursor=5"):
        with pytest.raises(KinflowError, match="Jetstream's"):
            JetstreamOptions(address)
    with pytest.raises(JetstreamUnavailableError, match="Check the address") as refusal:
        JetstreamSocket(JetstreamOptions(f"ws://me:hunter2@127.0.0.1:{free_port()}"), {})
    assert "hunter2" not in str(refusal.value)
