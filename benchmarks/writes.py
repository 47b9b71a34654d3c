"""Online writes of 19 features a user, beside `FeatureStore.push`. They are four views here, and one for the peer."""

import time

import numpy as np
import pandas as pd
import pyarrow as pa
from feast.types import Array, Bool, Float32, Float64, Int64, String

from harness import redis_server, report, scratch_folder
from kinflow_features.serving import views
from kinflow_features.serving.repository import Repository
from kinflow_streams import clock
from lookups import VIEWS, simulated
from peers.feast_store import store_with_view

ROWS_AT_ONCE, WRITES, PEER_WRITES = 20_000, 10, 2
FEAST_TYPES = {
    views.COUNT: Int64, views.SCORE: Float64, views.TEXT: String, views.FLAG: Bool, views.VECTOR: Array(Float32),
}  # fmt: skip


def batches(random):
    for start in range(0, WRITES * ROWS_AT_ONCE, ROWS_AT_ONCE):
        ids = pa.array([f"sim{n}" for n in range(start, start + ROWS_AT_ONCE)], views.TEXT)
        rows = (
            pa.record_batch([ids, *(simulated(f.type, len(ids), random) for f in v.features)], v.schema) for v in VIEWS
        )
        yield [views.Update(view.name, some, ids[:0]) for view, some in zip(VIEWS, rows, strict=True)]


def rows_per_second(write, inputs):
    started = time.perf_counter()
    for each in inputs:
        write(each)
    return len(inputs) * ROWS_AT_ONCE / (time.perf_counter() - started)


def measure(name, folder, redis):
    updates = list(batches(np.random.default_rng(0)))
    repository = Repository(folder / name, "kinflow", redis and redis.url)
    store = repository.open_store()
    repository.prepare()
    store.write([update._replace(rows=update.rows[:1]) for update in updates[0]], clock.now(), b"")  # loads the kernels
    ours = rows_per_second(lambda batch: store.write(batch, clock.now(), b""), updates)
    feast = store_with_view(folder, redis, {f.name: FEAST_TYPES[f.type] for view in VIEWS for f in view.features})
    frames = [pd.concat([u.rows.to_pandas().set_index(views.USER) for u in batch], axis=1) for batch in updates]
    frames = [frame.reset_index().assign(ts=pd.Timestamp.now("UTC")) for frame in frames[:PEER_WRITES]]
    theirs = rows_per_second(lambda frame: feast.push("peer", frame), frames)
    report(f"{name}, online writes", ours, "users/s")
    report("  FeatureStore.push", theirs, "users/s")
    report("  kinflow is faster by", ours / theirs, "x")


if __name__ == "__main__":
    with scratch_folder() as scratch, redis_server(scratch) as server:
        measure("Redis", scratch, server)
    with scratch_folder() as scratch:
        measure("SQLite", scratch, None)
