import cProfile
import json
import time

import pytest

from kinflow_streams.clock import UNDATED
from kinflow_streams.kinds import Gender, Kind
from kinflow_streams.mapping import SourceMapping
from support.local import decode_messages

FOLLOW = {"type": "follow", "follower": "a", "followee": "b"}


def only(message, **options):
    decoded = decode_messages([message], **options)
    assert not decoded.tally.causes
    return decoded.events.row(0, named=True)


@pytest.mark.parametrize(
    "ts",
    [
        1700000000,
        1700000000.0,
        "1700000000",
        1700000000000,
        1700000000000000,
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023/11/14 22:13:20",
        "2023-11-14 22:13:20 UTC",
        "2023-11-14T22:13:20.000000000+00",
        "2023-11-15T00:13:20+02:00",
        "20231114T221320,0Z",
        "2023-11-14T17:13:20-0500",
    ],
)
def test_spellings_of_one_instant(ts):
    assert only(FOLLOW | {"ts": ts})["ts"] == 1_700_000_000_000_000


def test_without_a_time_the_source_decides():
    assert only(FOLLOW)["ts"] == UNDATED
    assert only(FOLLOW, received=5)["ts"] == 5
    assert only(FOLLOW | {"ts": 1.5}, received=5)["ts"] == 1_500_000


@pytest.mark.parametrize(
    ("written", "id"), [(7, "7"), (7.0, "7"), ("007", "007"), (2**63 - 1, str(2**63 - 1)), (10**45, str(10**45))]
)
def test_ids_are_text(written, id):
    assert only(FOLLOW | {"followee": written})["other"] == id


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"{", "not a JSON event"),
        (b"", "not a JSON event"),
        (b"\xff\xfe", "not a JSON event"),
        (b"[]", "Expected `object`"),
        ({"user": "a", "age": float("nan")}, "no NaN or Infinity"),
        (json.dumps(FOLLOW).encode() * 2, "trailing characters"),
        (b'{"x":' + b"[" * 100_000, "limit of 100 levels"),
        ({"user": "a", "text": "x" * 2**22}, "limit of 4,194,304 bytes"),
        ({"type": "wave", "user": "a"}, "`type` is none of"),
        ({"user": "a"}, "there is no `type`"),
        ({"type": "follow", "follower": "a"}, "`followee` is missing"),
        ({"type": "unfollow", "follower": "a"}, "needs `followee` or `id`"),
        ({"type": "unlike", "user": "a"}, "`id` is missing"),
        (FOLLOW | {"follower": ""}, "`follower` is missing"),
        (FOLLOW | {"follower": 1.2e17}, "$.follower"),
        ({"user": "a", "gender": False}, "`gender_codes`"),
        (FOLLOW | {"follower": True}, "$.follower"),
        (FOLLOW | {"follower": "x" * 1025}, "limit of 1,024 bytes"),
        (FOLLOW | {"ts": "01/02/2024"}, "neither ISO 8601"),
        (FOLLOW | {"ts": "2023-02-30"}, "neither ISO 8601"),
        (FOLLOW | {"ts": "nan"}, "neither ISO 8601"),
        (FOLLOW | {"ts": time.time() + 2 * 86_400}, "in the future"),
        (FOLLOW | {"ts": 1e300}, "in the future"),
        ({"user": "a", "gender": 1}, "`gender_codes`"),
        ({"user": "a", "gender": "TRUE"}, "`gender_codes`"),
        (FOLLOW | {"ts": 10**45}, "in the future"),
        ({"user": "a", "age": 0}, "from 1 to 120"),
        ({"user": "a", "age": "old"}, "from 1 to 120"),
        ({"user": "a", "birth_year": 85}, "`birth_year`"),
        ({"user": "a", "text": "", "likes": -1}, "`likes`"),
        ({"user": "a", "tags": list(range(1001))}, "limit of 1,000 tags"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_message_is_set_aside_and_its_neighbours_count(message, cause):
    events, dead_letters, tally = decode_messages([FOLLOW, message, FOLLOW | {"followee": "c"}])
    assert events["other"].to_list() == ["b", "c"]
    assert (tally.events, tally.rejected) == (2, 1)
    assert dead_letters.row(0)[:2] == ("test", 1)
    assert cause in dead_letters["cause"][0]


def test_a_dead_letter_keeps_the_record():
    record = {"user": 'a "b",\n"c":null', "gender": "1"}
    assert json.loads(decode_messages([record]).dead_letters["record"][0]) == record


@pytest.mark.parametrize(
    ("written", "gender"),
    [
        ("F", Gender.FEMALE),
        (" Woman ", Gender.FEMALE),
        ("man", Gender.MALE),
        ("nonbinary", Gender.OTHER),
        (2, Gender.MALE),
    ],
)
def test_genders(written, gender):
    assert only({"user": "a", "gender": written}, gender_codes={"2": "male"})["gender"] == gender


def test_an_empty_label_and_a_self_follow_are_accepted_and_change_nothing():
    decoded = decode_messages([{"user": "a", "gender": " ", "age": ""}, FOLLOW | {"followee": "a"}])
    assert (decoded.tally.events, len(decoded.events)) == (2, 0)


def test_fields_decide_the_type():
    decoded = decode_messages([{"follower": 1, "followee": 2}, {"user": 1, "age": "25.0"}, {"user": 1, "text": "hi"}])
    assert decoded.events["kind"].to_list() == [Kind.FOLLOW, Kind.AGE, Kind.POST]
    assert decoded.tally.inferred == 3


def test_without_an_id_a_dated_event_is_its_content_and_an_undated_one_its_place():
    like = {"type": "like", "user": "a", "author": "b"}
    keys = decode_messages([like | {"ts": 1}, like | {"ts": 1}, like | {"ts": 2}, like, like]).events["key"]
    assert keys[0] == keys[1]
    assert keys.n_unique() == 4


def test_a_date_misread_as_an_epoch_number_does_not_age_anyone():
    assert only({"user": "a", "age": 17, "ts": 20240501})["age_at"] == pytest.approx(time.time() * 1e6, abs=6e7)


def test_an_erasure_keeps_no_id():
    assert "secret" not in str(only({"type": "erase", "user": "secret"}))


def nested(depth):
    return FOLLOW | {"note": '"[{' * 200, "extra": json.loads("[" * (depth - 1) + "]" * (depth - 1))}


@pytest.mark.parametrize(
    ("within", "past"),
    [
        (nested(100), nested(101)),
        (FOLLOW | {"id": "é" * 512}, FOLLOW | {"id": "é" * 512 + "x"}),
        ({"user": "a", "tags": [*range(1000)] * 2}, {"user": "a", "tags": [*range(5000)]}),
        ({"user": "a", "tags": "x" * 1024}, {"user": "a", "text": "#" + "x" * 1025}),
        (json.dumps(FOLLOW).ljust(2**22).encode(), json.dumps(FOLLOW).ljust(2**22 + 1).encode()),
    ],
    ids=["depth", "id", "tags", "tag", "size"],
)
def test_limits_are_where_they_are_said_to_be(within, past):
    ((position, cause, record),) = decode_messages([within, past]).dead_letters["position", "cause", "record"].rows()
    assert (position, "over the limit" in cause) == (1, True)
    assert len(record) < 2**16


def test_a_bad_message_does_not_slow_its_batch():
    """The slow ways to decode make Python calls for each message, and the fast one makes none."""

    def calls(messages, **options):
        with cProfile.Profile() as profile:
            assert decode_messages(messages, **options).tally.events >= len(good)
        return sum(entry.callcount for entry in profile.getstats())

    good = [json.dumps(FOLLOW | {"followee": n, "ts": n}).encode() for n in range(50_000)]
    odd = [b"{", b"[" * 10**6, FOLLOW | {"ts": "soon"}, FOLLOW | {"id": 10**45}, {"user": "a", "text": "x" * 2**22}]
    calls([*odd, *good])  # the first use imports and compiles
    usual, slow_way = calls(good), calls(good, mapping=SourceMapping(fields={"user": "actor"}))
    assert calls([*odd, *good]) - usual < len(good) / 2 < slow_way - usual


def test_the_keys_of_events_without_ids_are_those_in_stored_homes():
    post = {"user": "a", "text": "hi #B", "tags": ["c", "a"], "likes": 3}
    like = {"type": "like", "user": "a", "author": "b", "post": 9}
    messages = [post | {"ts": 1}, {"user": "a", "text": "", "ts": 1}, like | {"ts": 1}, post, like]
    assert decode_messages(messages, received=5).events["key"].to_list() == [
        -7773037373422520634,
        -1975604205098927164,
        7358800866908275942,
        -3244991592808750717,
        -2829098827827256662,
    ]


def test_own_names_paths_and_type_words():
    fields = {"type": "verb", "user": "actor.id", "follower": "actor.id", "followee": "to.0", "tags": "about.name"}
    mapping = SourceMapping(fields=fields | {"post": "id"}, types={"Subscribed": "follow", "2": "post"})
    messages = [
        {"verb": "SUBSCRIBED", "actor": {"id": 1}, "to": ["b"], "id": "x", "user": {"name": "ignored"}},
        {"verb": 2, "actor.id": "c", "about": [{"name": "Sea"}, {}, {"name": "sun"}], "id": "p", "text": "hi"},
        {"verb": "subscribed", "actor": None, "to": []},
    ]
    events, dead_letters, _ = decode_messages(messages, mapping=mapping)
    assert events["user", "other", "id", "text", "tags"].rows() == [
        ("1", "b", None, None, None),
        ("c", None, "p", "hi", ["sea", "sun"]),
    ]
    assert dead_letters["cause"].to_list() == ["`follower` is missing"]
