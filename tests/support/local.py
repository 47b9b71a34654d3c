"""The real decoder, shards and feeds in one process, publishing into dicts."""

import json
from collections import defaultdict

import polars as pl
import pyarrow as pa

from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.serving.own_views import all_views
from kinflow_features.sharding.cluster import Cluster
from kinflow_features.sharding.hosts import InProcess
from kinflow_features.sharding.routing import route
from kinflow_streams import clock
from kinflow_streams.decoding.decoder import decode
from kinflow_streams.decoding.formats import parse_messages
from kinflow_streams.mapping import UNMAPPED

SEED = 7


def decode_messages(messages, seed=SEED, received=None, first_position=0, gender_codes=None, mapping=UNMAPPED):
    """Each message is bytes, or anything that JSON can hold."""
    messages = [message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages]
    origins = pl.DataFrame({"position": range(first_position, first_position + len(messages))})
    origins = origins.with_columns(source=pl.lit("test"), place=pl.lit("test"), received=pl.lit(received, pl.Int64))
    return decode(parse_messages(messages, origins, mapping), seed, gender_codes or {})


class LocalPipeline:
    def __init__(self, shards=1, seed=SEED, models=None, mapping=UNMAPPED, **options):
        self.options, self._mapping = FeatureOptions(**options), mapping
        self._views = all_views(self.options.own)
        self.cluster = Cluster(InProcess(), shards, self.options, clock.now())
        self.cluster.use(models or Models())
        self._seed, self._arrivals = seed, 0
        self._served = defaultdict(dict)
        self.rows_written = 0

    def send(self, events, spread=True):
        decoded = decode_messages(events, self._seed, first_position=self._arrivals, mapping=self._mapping)
        assert not decoded.tally.causes
        self.apply(decoded.events, self._arrivals + 1)
        self._arrivals += len(decoded.events)
        if spread:
            self.cluster.spread(exact=False)
        return self

    def apply(self, table, first_arrival=0):
        self.cluster.apply([route(table, self._seed, self.cluster.size, self.options.own)], [first_arrival])

    def settled(self):
        self.cluster.spread(exact=True)
        return self.served()

    def tables(self):
        """What is served, as a table for each view."""
        served, tables = self.settled(), {}
        for view in self._views.values():
            columns = {feature.name: served[f"{view.name}:{feature.name}"] for feature in view.features}
            ids = sorted(set().union(*columns.values()))
            rows = {view.entity: ids} | {name: [values.get(id) for id in ids] for name, values in columns.items()}
            tables[view.name] = pl.DataFrame(pa.table(rows, view.schema))
        return tables

    def served(self):
        for updates in self.cluster.each("drain", 10**9) + self.cluster.each("drain_stale", 10**9):
            self.store(updates)
        known = {f: {id: v for id, v in values.items() if v is not None} for f, values in self._served.items()}
        return defaultdict(dict, known)

    def store(self, updates):
        for view, rows, removed in updates:
            ids = rows[self._views[view].entity].to_pylist()
            self.rows_written += len(ids) + len(removed)
            for feature in self._views[view].features:
                values = self._served[f"{view}:{feature.name}"]
                values.update(zip(ids, rows[feature.name].to_pylist(), strict=True))
                values.update(dict.fromkeys(removed.to_pylist()))
