"""Takes erased users out of every stored file."""

import shutil
from pathlib import Path

import polars as pl

from kinflow.home import Home
from kinflow_features.history import upkeep
from kinflow_features.serving.repository import Repository
from kinflow_streams import clock, durable
from kinflow_streams.arrays import Mask
from kinflow_streams.events import column_keys
from kinflow_streams.journal.compaction import compact_wholly, erased_keys, winning_events
from kinflow_streams.journal.journal import Journal
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.locks import locked
from kinflow_training.purging import purge_models
from kinflow_training.registry import Registry


def purge(home: Home, repository: Repository, commit: int) -> None:
    """Of the users erased before this commit, whose removal the store and the history must already have.

    A tag is its users' text too. Who once used it is not stored, so every tag goes that no post has any more.
    """
    with locked(home.purge_lock), locked(home.jobs_lock):
        _discard_leftovers(home)
        compact_wholly(home.journal, commit)
        started, journal = clock.now(), Journal(home.journal)
        seed, erased, used_tags = journal.header.seed, erased_keys(journal.parts()), _tags_in_use(journal)
        purge_models(Registry(home.models), erased, used_tags)

    def is_erased(ids: pl.Series) -> Mask:
        return erased.has(column_keys(ids, seed))

    def is_unused(tags: pl.Series) -> Mask:
        return ~used_tags.has(column_keys(tags, seed))

    upkeep.purge(repository.history, started, is_erased, is_unused)
    store = repository.open_store()
    try:
        store.scrub()
    finally:
        store.close()


def _discard_leftovers(home: Home) -> None:
    """What killed jobs and purges left. Drafts beside a model's pointers stay: a promotion may be writing them."""
    for folder in filter(Path.is_dir, [*home.jobs.iterdir(), *durable.drafts_in(home.models)]):
        shutil.rmtree(folder)
    for version in Registry(home.models).folders():
        durable.discard_drafts(version)


def _tags_in_use(journal: Journal) -> KeyIndex:
    tags, seed = KeyIndex(), journal.header.seed
    for posts in winning_events(journal.parts(), seed, [Kind.POST]):
        tags.add(column_keys(posts["tags"].explode().drop_nulls(), seed))
    return tags
