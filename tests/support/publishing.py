"""The real publisher, store and history behind shards in this process."""

from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
from feast import FeatureStore
from polars.testing import assert_frame_equal

from kinflow_features.publishing.marker import Marker
from kinflow_features.publishing.publisher import Publisher
from kinflow_features.publishing.recorder import Recorder, Recording
from kinflow_features.publishing.writers import Writers
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import VIEWS
from kinflow_features.sharding.hosts import InProcess
from support.local import SEED, LocalPipeline


class PublishingPipeline(LocalPipeline):
    """It starts as after a crash: with these events, and trusting neither the store nor the history."""

    def __init__(self, folder, events=(), redis_url=None, shards=2, every_seconds=3600):
        super().__init__(shards)
        if events:
            self.send(events)
        self.repository = repository = Repository(folder, "kinflow", redis_url)
        self.store = repository.open_store()
        repository.prepare()
        writers = Writers(InProcess(), shards if redis_url else 1, repository.open_store, repository.history)
        recorder = Recorder(self.cluster, writers, SEED, Recording(repository.history, every_seconds, False))
        self.publisher = Publisher(self.cluster, self.store, writers, recorder, SEED, Marker("home", "", 0))

    def publish(self, events=(), recorded=False):
        """Returns a time by which that was done."""
        if events:
            self.send(events)
        self.cluster.spread(exact=True)
        done = self.publisher.barrier(recorded)
        while not done.wait(0.01):
            self.publisher.raise_failure()
        return datetime.now(UTC)


def past_values(folder, feature, id, *times):
    """Through stock Feast."""
    view, name = feature.split(":")
    asked = pd.DataFrame({VIEWS[view].entity: id, "event_timestamp": pd.to_datetime(list(times), utc=True)})
    found = FeatureStore(repo_path=str(folder)).get_historical_features(asked, [feature]).to_arrow()
    return found.sort_by("event_timestamp")[name].to_pylist()


def stored_rows(repository, view):
    tables = Lookup(repository.open_store()).scan(view)
    return pl.DataFrame(pa.concat_tables([view.schema.empty_table(), *tables])).sort(view.entity)


def assert_history_ends_as_store(repository):
    for view in VIEWS.values():
        recorded = pl.read_parquet(repository.history.folder / view.name / "*.parquet").sort("published_at")
        last, stored = recorded.unique(view.entity, keep="last").drop("published_at"), stored_rows(repository, view)
        has_value = pl.any_horizontal(pl.exclude(view.entity).is_not_null())
        assert_frame_equal(last.filter(has_value).sort(view.entity), stored.filter(has_value), abs_tol=0.001)
