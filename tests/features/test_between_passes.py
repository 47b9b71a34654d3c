"""The publisher and the recorder may read rows after an epoch's counts and before its scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from kinflow_features.labels import CLASSES
from kinflow_features.models import Models
from kinflow_features.scores.propagation import Propagation
from kinflow_features.serving.views import USER_EMBEDDING
from kinflow_features.structures.table import Table
from kinflow_streams.events import column_keys
from support.local import SEED, LocalPipeline

FOLLOW = {"follower": "a", "followee": "b"}
UNFOLLOW = FOLLOW | {"type": "unfollow"}
VERSION = "user_demographics:demographics_version"


@dataclass
class NoEvidence:
    signals: tuple
    version = "1"
    knows_minors = False

    def predict(self, users, sums):
        return np.zeros((len(users.keys), sum(CLASSES)))


def record(pipeline):
    pipeline.cluster.each("begin_recording")
    while recalled := pipeline.cluster.each("recall", 100)[0]:
        pipeline.store([recalled.for_store] if recalled.for_store else [])


@pytest.mark.parametrize("exact", [False, True])
def test_links_decide_who_has_a_row_under_a_model_without_signals(exact):
    pipeline = LocalPipeline(models=Models(NoEvidence(())))
    for event, users in ((FOLLOW, {"a", "b"}), (UNFOLLOW, set())):
        pipeline.send([event], spread=False).cluster.spread(exact)
        assert pipeline.settled()[VERSION].keys() == users


def test_a_change_that_the_recorder_sees_first_reaches_the_store():
    pipeline = LocalPipeline(models=Models(NoEvidence((Propagation.constant(),))))
    assert pipeline.send([FOLLOW]).settled()[VERSION].keys() == {"a", "b"}
    record(pipeline.send([UNFOLLOW], spread=False))
    assert not pipeline.settled()[VERSION]


@pytest.mark.parametrize("read", [LocalPipeline.served, record])
@pytest.mark.parametrize(("first", "between", "users"), [(FOLLOW, UNFOLLOW, {"a"}), (UNFOLLOW, FOLLOW, set())])
def test_a_tables_row_that_is_read_while_its_link_comes_and_goes(read, first, between, users):
    table = Table.of(column_keys(pl.Series(["a"]), SEED), np.ones((1, 3)))
    pipeline = LocalPipeline(models=Models(tables={USER_EMBEDDING.name: ("1", table)})).send([first])
    pipeline.cluster.each("republish")
    if read is record:
        pipeline.served()
    read(pipeline.send([between], spread=False))
    assert pipeline.send([first]).settled()["user_embedding:vector"].keys() == users


class KnowsEveryone(NoEvidence):
    def predict(self, users, sums):
        return np.full((len(users.keys), sum(CLASSES)), 0.1)


def test_an_erased_user_who_is_first_named_afterwards_gets_no_guess():
    pipeline = LocalPipeline(models=Models(KnowsEveryone(())))
    pipeline.send([{"type": "erase", "user": "a"}]).send([FOLLOW])
    pipeline.cluster.each("republish")
    assert pipeline.settled()[VERSION].keys() == {"b"}
