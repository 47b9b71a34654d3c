"""Checks the online store against the journal, both as of one commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import msgspec
import polars as pl
import pyarrow as pa

from kinflow.home import Home
from kinflow.inbox import Held, Hold, Inbox
from kinflow.pipeline.plan import Plan
from kinflow_features.options import FeatureOptions
from kinflow_features.publishing.marker import read_marker
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.views import View
from kinflow_features.stores.online_store import OnlineStore
from kinflow_features.verification.comparison import Finding, compare, verified
from kinflow_features.verification.facts import Facts
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.recovery import intact_journal, reading
from kinflow_streams.locks import is_locked, try_lock
from kinflow_training.catalogue import promoted_models
from kinflow_training.registry import Registry


def verify(plan: Plan) -> list[Finding]:
    """A running pipeline pauses while the store is read, but not while the features are computed."""
    home, store = plan.home, plan.repository().open_store()
    with reading(home.journal):
        with _standing_still(home) as held:
            options = msgspec.convert(held.options, FeatureOptions) if held else plan.feature_options()
            journal, marker = intact_journal(home.journal), read_marker(store)
            served = _served(store, verified(options))
            models = promoted_models(Registry(home.models))
            if held and Journal(home.journal).progress.commit != held.commit:
                raise KinflowError("The pipeline was restarted while the store was read. Run `kinflow verify` again.")
        facts = Facts(journal, held.clock if held else marker.clock if marker else clock.now())
    store.close()
    return compare(served, facts, options, models, clock.now())


def _served(store: OnlineStore, views: Sequence[View]) -> dict[str, pl.DataFrame]:
    tables = {view.name: [view.schema.empty_table()] for view in views}
    for entity in {view.entity for view in views}:
        ids = list(dict.fromkeys(chain.from_iterable(store.ids(entity))))
        for view, rows in Lookup(store).rows([view for view in views if view.entity == entity], ids):
            tables[view.name].append(rows)
    return {name: pl.DataFrame(pa.concat_tables(parts)) for name, parts in tables.items()}


@contextmanager
def _standing_still(home: Home) -> Iterator[Held | None]:
    """With no pipeline, none is started: that would mend what is to be found."""
    while not (lock := try_lock(home.writer_lock)):
        with Inbox(home.inbox).open(Hold(), is_heard=lambda: is_locked(home.writer_lock)) as answer:
            if answer:
                yield msgspec.convert(answer, Held)
                return
    with lock:
        yield None
