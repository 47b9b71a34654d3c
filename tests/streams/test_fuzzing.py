import json

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from kinflow_streams.decoding.event_types import EVENT_TYPES
from kinflow_streams.mapping import FIELDS, ID_FIELDS, SourceMapping
from support.local import decode_messages
from support.naive_decoder import naive_rows
from support.stand_ins import FOLLOW, LIKE, POST, change, commit

EDGES = [
    sign * 2**bits + step for bits in (5, 7, 8, 15, 16, 31, 32, 63, 64, 130) for step in (-1, 0) for sign in (1, -1)
]
ODD = [None, True, "", " ", "x", " 25 ", "25.0", "é" * 513, 7.0, 0.5, 1e300, [], [None], [[1]], {"a": 1}, *EDGES]
USUAL = {
    **{name: ["a", "007", 7, "twelve bytes", "thirteen byte", 'é\n"\\', "x" * 300] for name in ID_FIELDS},
    "type": [*EVENT_TYPES, " Follow", None],
    "ts": [1_700_000_000, 1_700_000_000_123, 1.5, "17", "2024-05-01", "2024-05-01T12:00:00.5+02:00", None],
    "text": ["", "hello", "ü" * 40_000],
    "tags": [[], ["a", "A", "#b", 7, ""], ["Straße", 2**63], "a, b c", list(range(20))],
    "gender": ["F", " man", "other", ""],
    "birth_year": [1990, "2001"],
    **{name: [1, 30, "40", 25.0, None] for name in ("age", "likes", "comments", "count")},
}


@st.composite
def messages(draw):
    """Mostly good ones, so that a fault is seldom hidden by another."""
    rng, made = draw(st.randoms(use_true_random=True)), []
    for _ in range(draw(st.integers(1, 150))):
        record = {name: rng.choice(USUAL[name]) for name in FIELDS if rng.random() < 0.7}
        record |= {name: rng.choice(ODD) for name in rng.sample([*FIELDS, "unknown"], rng.randrange(2))}
        made.append(json.dumps(record, ensure_ascii=rng.random() < 0.5).encode())
    return made


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.text("#[]{},'\"\\a ", max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
wild_records = st.builds(
    lambda type, fields: {"type": type, "user": "a", "follower": "a", **fields},
    st.sampled_from([None, *EVENT_TYPES]),
    st.dictionaries(st.sampled_from(FIELDS), anything, max_size=3),
)


@settings(max_examples=30)
@given(messages())
def test_columns_give_what_a_message_at_a_time_gives(messages):
    decoded, expected = decode_messages(messages, received=5), [naive_rows(message, 5) for message in messages]
    assert decoded.dead_letters["position"].to_list() == [n for n, rows in enumerate(expected) if rows is None]
    rows = decoded.events.drop("key", "age_at").iter_rows(named=True)
    assert [{k: v for k, v in row.items() if v is not None} for row in rows] == [r for rs in expected for r in rs or []]


@settings(max_examples=15)
@given(messages(), st.data())
def test_damaged_neighbours_change_nothing(messages, data):
    good, rng = messages[:30], data.draw(st.randoms(use_true_random=True))
    damaged = [message[: rng.randrange(len(message))] + rng.choice([b"", b"\xff", b"\n{"]) for message in good]
    received = 1_700_000_000_000_000
    apart = [decode_messages([message], received=received, first_position=2 * n) for n, message in enumerate(good[:4])]
    mixed = decode_messages(
        [message for pair in zip(good, damaged, strict=True) for message in pair], received=received
    )
    expected = pl.concat(part.events for part in apart).drop("age_at")
    assert mixed.events.drop("age_at").head(len(expected)).equals(expected)
    assert mixed.tally.types == decode_messages(good).tally.types


@given(st.lists(wild_records | st.binary(max_size=20), min_size=1, max_size=10))
def test_every_message_is_accepted_or_kept_as_a_dead_letter(messages):
    sent = [message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages]
    decoded = decode_messages(sent)
    assert decoded.tally.events + len(decoded.dead_letters) == len(messages)
    assert all(record == sent[n] for n, record in decoded.dead_letters["position", "record"].iter_rows())


def _with_one_value_changed(value, data):
    if not (isinstance(value, dict) and value and data.draw(st.integers(0, 4))):
        return data.draw(anything)
    key = data.draw(st.sampled_from(sorted(value)))
    return value | {key: _with_one_value_changed(value[key], data)}


@settings(max_examples=30)
@given(st.sampled_from([None, *EVENT_TYPES]), st.data())
def test_every_change_and_commit_is_accepted_skipped_or_kept_as_a_dead_letter(type, data):
    row = {"type": "post", "user": 1, "follower": 1, "followee": 2, "id": 3, "post": 4, "text": "", "ts": 5, "age": 6}
    record = {"subject": {"uri": f"at://a/{POST}/k"}, "text": "", "reply": {"parent": {"uri": f"at://a/{POST}/k"}}}
    samples = {
        "debezium": [change(op, row, row | {"user": 7}) for op in "crud"],
        "jetstream": [
            commit("a", collection, "k", body) for collection in (FOLLOW, POST, LIKE) for body in (record, None)
        ],
    }
    for format, messages in samples.items():
        changed = [_with_one_value_changed(message, data) for message in messages * 4]
        _, letters, tally = decode_messages(changed, mapping=SourceMapping(format=format, type=type))
        assert len(changed) - len(letters) <= tally.events + tally.skipped <= len(changed)
        assert letters["position"].is_unique().all()
