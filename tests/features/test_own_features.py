"""Own counters and labels serve what their naive twins compute, and `verify` agrees."""

import random
from dataclasses import asdict

import msgspec
import numpy as np
import polars as pl
import pytest

from kinflow.own import own_definitions, own_names
from kinflow.settings.own import OwnSettings
from kinflow_features.history.parts import History
from kinflow_features.history.replay import Replay
from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.serving.own_views import all_views
from kinflow_features.sharding.routing import ROUTED_COLUMNS
from kinflow_features.verification.comparison import compare
from kinflow_features.verification.facts import Facts
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.compaction import write_snapshot
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import read_file, read_parts
from kinflow_streams.mapping import SourceMapping
from support.histories import YESTERDAY
from support.journals import append
from support.local import SEED, LocalPipeline, decode_messages
from support.naive import assert_serves
from support.naive_own import OWN, naive_counter, naive_label, own_history

SETTINGS = OwnSettings(**OWN)
NAMES, DEFINITIONS = own_names(SETTINGS), own_definitions(SETTINGS)
MAPPING = SourceMapping(own=NAMES)


def pipeline_of(shards=1, **options):
    return LocalPipeline(shards, mapping=MAPPING, own=DEFINITIONS, **options)


def assert_serves_own(served, events):
    for name, counter in OWN["counters"].items():
        values, times = served[f"user_{name}:{name}"], served[f"user_{name}:{name}_at"]
        assert values.keys() == naive_counter(events, counter, YESTERDAY).keys(), name
        for user, value in values.items():
            expected = naive_counter(events, counter, times[user].timestamp() if times else 0)[user]
            assert value == pytest.approx(expected, rel=1e-9, abs=1.1e-6), (name, user)
    for label in DEFINITIONS.labels:
        expected, feature = naive_label(events, label.name), f"user_{label.name}:{label.name}"
        assert served[feature].keys() == expected.keys()
        for user, (shares, is_declared) in expected.items():
            assert np.abs(served[f"{feature}_shares"][user] - shares).max() < 0.002
            assert shares[label.classes.index(served[feature][user])] > shares.max() - 0.002
            assert served[f"{feature}_source"][user] == ("declared" if is_declared else "inferred")


@pytest.mark.parametrize("seed", range(24))
def test_any_history_in_any_batches_on_any_shards(seed, tmp_path):
    rng, journal = random.Random(seed), Journal(tmp_path)
    events = own_history(rng, rng.choice([3, 60, 300]), users=rng.randrange(2, 25))
    pipeline, size = (
        pipeline_of(1 + seed % 4, seed=journal.header.seed),
        rng.randrange(len(events) // 6, len(events)) + 1,
    )
    for start in range(0, len(events), size):
        append(journal, events[start : start + size], mapping=MAPPING)
        pipeline.send(events[start : start + size], spread=rng.random() < 0.7).served()
    assert_serves_own(pipeline.settled(), events)
    narrow = [event for event in events if event["type"] == "unlabel" and event.keys() & OWN["labels"]]
    assert_serves(pipeline.served(), [event for event in events if event not in narrow])

    findings = compare(pipeline.tables(), Facts(journal, clock.now()), pipeline.options, Models(), clock.now())
    assert [finding for finding in findings if finding.wrong_rows] == []

    restarted = pipeline_of(1 + seed % 3, seed=journal.header.seed)
    restarted.apply(read_parts(write_snapshot(tmp_path).parts(), ROUTED_COLUMNS))
    assert_serves_own(restarted.settled(), events)


def test_verify_finds_a_wrong_row_in_each_own_view(tmp_path):
    events, journal = own_history(random.Random(1), 1500, users=200), Journal(tmp_path)
    append(journal, events, mapping=MAPPING)
    pipeline = pipeline_of(seed=journal.header.seed).send(events)
    served = {name: rows.head(-1) if name in SETTINGS.view_names else rows for name, rows in pipeline.tables().items()}
    as_held = msgspec.json.decode(msgspec.json.encode(asdict(pipeline.options)), type=FeatureOptions)
    findings = compare(served, Facts(journal, clock.now()), as_held, Models(), clock.now())
    assert {finding.view: 1 for finding in findings if finding.wrong_rows} == dict.fromkeys(SETTINGS.view_names, 1)


def test_a_decayed_sum_is_published_again_as_it_fades():
    pipeline = pipeline_of().send(
        [{"follower": "a", "followee": "b", "ts": YESTERDAY}, {"follower": "a", "followee": "c"}]
    )
    assert pipeline.settled()["user_new_followers:new_followers"] == {"b": pytest.approx(0.5, abs=0.02)}
    pipeline.cluster.each("advance", later := (YESTERDAY + 2 * 86_400) * clock.SECOND)
    (updates,) = pipeline.cluster.each("drain_stale", 10**6, later)
    assert [update.rows["new_followers"].to_pylist() for update in updates] == [[0.25]]


def test_a_replayed_history_has_own_views(tmp_path):
    history, replay, views = History(tmp_path / "history"), Replay(clock.DAY, SEED, tmp_path), all_views(DEFINITIONS)
    history.create(views)
    shares = [{"type": "share", "user": "a", "ts": f"2024-05-0{day}T12:00:00Z"} for day in (1, 2)]
    replay.sort([decode_messages(shares, mapping=MAPPING).events])
    replay.record(history, FeatureOptions(own=DEFINITIONS))
    assert [pl.read_parquet(part)["shares"].item() for part in history.parts(views["user_shares"])] == [1, 2]


def test_own_events_without_an_id_are_told_apart_by_type_and_fields():
    view = {"type": "view", "user": "a", "seconds": 3, "ts": YESTERDAY}
    served = pipeline_of().send([view, view, view | {"seconds": 4}, view | {"type": "share"}]).settled()
    assert (served["user_long_views:long_views"], served["user_shares:shares"]) == ({"a": 2}, {"a": 1})


def test_only_listed_fields_reach_the_journal(tmp_path):
    post = {"type": "post", "user": "a", "post": "p", "meta": {"langs": ["EN"]}, "email": "x", "seconds": 7.0}
    mapping = SourceMapping(fields={"lang": "meta.langs.0"}, own=NAMES)
    events, letters, _ = decode_messages([post, post | {"source": "x" * 2000}, b"{"], mapping=mapping)
    assert events["own"].to_list() == ['{"lang":"en","seconds":"7"}']
    assert "`source` is over the limit" in letters["cause"][0] and len(letters) == 2
    append(journal := Journal(tmp_path), [post])
    assert "own" not in read_file(journal.parts()[0].path).columns
    assert read_parts(journal.parts(), ROUTED_COLUMNS)["own"].to_list() == [None]


def test_a_debezium_table_of_own_labels_leaves_gender_alone():
    mapping, row = SourceMapping(format="debezium", type="label", own=NAMES), {"user": "a", "spam": True}
    changes = [{"op": "c", "after": row, "ts_ms": 10**12}, {"op": "d", "before": row, "ts_ms": 10**12 + 1}]
    events = decode_messages(changes, mapping=mapping).events
    assert events.select("id", pl.col("live", "own")).rows() == [("spam", True, "true"), ("spam", False, None)]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"counters": {"x": {"event": "psot"}}}, "Did you mean post"),
        ({"counters": {"x": {"event": "post", "credit": "author"}}}, "x.credit"),
        ({"counters": {"x": {"event": "follow", "sum": "seconds"}}}, "listed in `own.fields`"),
        ({"counters": {"x": {"event": "like", "where": {"tags": "a"}}}}, "x.where"),
        ({"counters": {"graph": {"event": "post"}}}, "'user_graph' is taken"),
        ({"counters": {"id": {"event": "post"}}}, "'user_id' is taken"),  # by the entity
        ({"counters": {"followers": {"event": "post"}}}, "'followers' is taken"),
        ({"counters": {"x": {"event": "post"}}, "labels": {"x": {"classes": [1, 2]}}}, "'user_x' is taken"),
        ({"labels": {"x": {"classes": ["en", "EN"]}}}, "'en' is taken"),
        ({"events": ["like"]}, "'like' is taken"),
        ({"fields": ["text"]}, "'text' is taken"),
    ],
)
def test_a_definition_that_cannot_work_is_refused(written, message):
    with pytest.raises(KinflowError, match=message):
        own_definitions(OwnSettings(**written))
