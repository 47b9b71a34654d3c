"""The purge by itself, without Ray."""

import pytest

from kinflow.home import Home
from kinflow.purging import purge
from kinflow_features.serving.repository import Repository
from kinflow_streams import durable
from kinflow_streams.journal.recovery import recover
from support.journals import append
from support.stored_files import files_holding


@pytest.fixture
def opened(tmp_path):
    (opened := Home(tmp_path / "home")).create()
    return opened


def purge_now(home, journal):
    journal.note(purge="begins")
    purge(home, Repository(home.feast, "kinflow", None), journal.progress.commit)


def test_a_home_without_events_can_be_purged(opened):
    purge_now(opened, recover(opened.journal))
    journal = recover(opened.journal)
    append(journal, [{"follower": "a", "followee": "b"}])
    assert recover(opened.journal).progress.events == 1


def test_what_a_killed_process_left_among_the_models_goes(opened):
    """A version that was being pruned, and a file that an earlier purge was writing."""
    append(journal := recover(opened.journal), [{"type": "erase", "user": "leaver"}])
    (pruned := durable.draft_in(opened.models)).mkdir(parents=True)
    (version := opened.models / "paradox" / "1").mkdir(parents=True)
    (version / "card.json").touch()
    for path in (pruned / "vectors.parquet", durable.draft_in(version)):
        path.write_text("leaver")
    (pointer := durable.draft_in(version.parent)).touch()  # a promotion may be under way
    purge_now(opened, journal)
    assert not files_holding(opened.folder, "leaver")
    assert pointer.exists()
