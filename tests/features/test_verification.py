import random
import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings

from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.verification.comparison import compare
from kinflow_features.verification.facts import Facts
from kinflow_streams import clock
from kinflow_streams.journal.journal import Journal
from support.histories import batched_histories, random_history
from support.journals import append
from support.local import LocalPipeline


def streamed(batches):
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder))
        pipeline = LocalPipeline(2, journal.header.seed)
        for batch in batches:
            append(journal, batch)
            pipeline.send(batch)
        return pipeline.tables(), Facts(journal, clock.now())


def wrong(served, facts):
    findings = compare(served, facts, FeatureOptions(), Models(), clock.now())
    return {
        finding.view: (finding.wrong_rows, finding.examples[0].feature) for finding in findings if finding.wrong_rows
    }


@settings(max_examples=20)
@given(batched_histories())
def test_the_batch_method_agrees_with_the_shards(batches):
    assert wrong(*streamed(batches)) == {}


@pytest.fixture(scope="module")
def right():
    return streamed([random_history(random.Random(5), 600, users=40)])


@pytest.mark.parametrize(
    ("view", "feature", "change"),
    [
        ("user_graph", "followers", lambda value: value + 1),
        ("user_activity", "likes_given", lambda value: value + 1),
        ("user_hashtags", "top_tags", lambda value: value.list.concat(pl.lit("stray"))),
        ("user_propagation", "female", lambda value: value + 0.004),
        ("user_propagation", "age", lambda value: value.list.head(6)),
        ("user_demographics", "age_bucket", lambda value: value + "?"),
        ("hashtag_stats", "trend", lambda value: value + 0.01),
        ("hashtag_stats", "related_posts", lambda value: value + 1),
    ],
)
def test_one_wrong_value_is_found(right, view, feature, change):
    served, facts = right
    rows, is_first = served[view].sort(feature, descending=True, nulls_last=True), pl.int_range(pl.len()) == 0
    rows = rows.with_columns(pl.when(is_first).then(change(pl.col(feature))).otherwise(feature).alias(feature))
    assert wrong(served | {view: rows.cast(served[view].schema)}, facts) == {view: (1, feature)}


def test_a_missing_row_and_one_left_over_are_found(right):
    served, facts = right
    rows = served["user_graph"].sort("followers", descending=True)
    rows = pl.concat([rows[1:], rows[:1].with_columns(user_id=pl.lit("nobody"))])
    assert wrong(served | {"user_graph": rows}, facts) == {"user_graph": (2, "followers")}
