"""Lookups beside Feast's, from Python and over HTTP; export; and how long the commands take to start."""

import argparse
import http.client
import json
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from feast import FeatureService, FeatureStore
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value

import kinflow
from harness import KINFLOW, redis_server, report, scratch_folder, wait_until
from kinflow_features.serving import views
from kinflow_features.serving.repository import Repository
from kinflow_streams import clock

VIEWS = [views.USER_GRAPH, views.USER_ACTIVITY, views.USER_PROPAGATION, views.USER_DEMOGRAPHICS]
FEATURES = [f"{view.name}:{feature.name}" for view in VIEWS for feature in view.features]
ROWS_IN_A_WRITE = 1000  # the rows of one write share a timestamp
ASKED_USERS = 2000  # spread over the store; Feast takes too long to precompute more


def simulated(type, rows, random):
    if type == views.COUNT:
        return pa.array(random.pareto(1.2, rows).astype(np.int64) * 3)
    if type == views.VECTOR:
        return pa.array(random.dirichlet(np.ones(7), rows).tolist(), type)
    if type == views.TEXT:
        return pa.array(random.choice(["inferred", "declared", "25-34"], rows), type)
    return pa.array(random.random(rows) if type == views.SCORE else random.random(rows) < 0.8)


def fill(home, redis_url, users, random):
    """Returns the ids to ask for."""
    repository = Repository(home / "feast", "kinflow", redis_url)
    store = repository.open_store()
    repository.prepare()
    for start in range(0, users, ROWS_IN_A_WRITE):
        ids = pa.array([f"sim{n}" for n in range(start, min(start + ROWS_IN_A_WRITE, users))], views.TEXT)
        for view in VIEWS:
            rows = pa.record_batch([ids, *(simulated(f.type, len(ids), random) for f in view.features)], view.schema)
            store.write([views.Update(view.name, rows, ids[:0])], clock.now(), b"")
    store.close()
    return [f"sim{n}" for n in random.choice(users, min(users, ASKED_USERS), replace=False)]


def precompute(home, ids):
    feast = FeatureStore(repo_path=str(home / "feast"))
    feast.apply(
        FeatureService(name="all", features=[feast.get_feature_view(v.name) for v in VIEWS], precompute_online=True)
    )
    if (database := home / "feast/data/online.db").exists():  # Feast does not make this table for itself
        with closing(sqlite3.connect(database)) as connection:
            (like,) = connection.execute("SELECT sql FROM sqlite_master WHERE name = 'kinflow_user_graph'").fetchone()
            connection.execute(like.replace("user_graph", "__precomputed__all"))
    keys = [EntityKey(join_keys=[views.USER], entity_values=[Value(string_val=id)]) for id in ids]
    feast.precompute_feature_service("all", entity_keys=keys)


@contextmanager
def http_server(*command):
    """Gives a function that posts a lookup over one kept connection."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def answers():
        assert server.poll() is None, f"{command} exited"
        with suppress(ConnectionError):
            connection.connect()
            return True

    def post(ids, **wanted):
        body = json.dumps({"entities": {views.USER: ids}, **wanted}).encode()
        connection.request("POST", "/get-online-features", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response.read()

    try:
        wait_until(answers)
        yield post
    finally:
        connection.close()
        server.terminate()
        server.wait()


def values_of(answer):
    if isinstance(answer, dict):
        return answer
    answer = json.loads(answer)
    return {name: r["values"] for name, r in zip(answer["metadata"]["feature_names"], answer["results"], strict=True)}


def compare(title, ways, ids, seconds, random):
    """The first way is ours. They take turns, so that noise falls on all alike."""
    for size in (1, 100):
        batches = [random.choice(ids, size, replace=False).tolist() for _ in range(2000)]
        for batch in batches[:5]:
            ours, *theirs = (values_of(way(batch)) for way in ways.values())
            assert all(ours == other for other in theirs), f"{title}: the answers differ"
        taken = {name: [] for name in ways}
        for _ in range(10):
            for name, way in ways.items():
                until = time.perf_counter() + seconds / 10
                while (started := time.perf_counter()) < until:
                    way(batches[len(taken[name]) % len(batches)])
                    taken[name].append(time.perf_counter() - started)
        for percentile in (50, 99):
            label, times = (
                f"{title}, {size} users, p{percentile}",
                [np.percentile(t, percentile) for t in taken.values()],
            )
            for name, time_taken in zip(ways, times, strict=True):
                report(f"{label}: {name}", 1000 * time_taken, "ms")
            report(f"{label}: against Feast's best", min(times[1:]) / times[0], "x")


def seconds_for(*arguments, runs=1):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run([KINFLOW, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - started)
    return np.median(times)


def measure(store, home, redis_url, options):
    random = np.random.default_rng(0)
    ids = fill(home, redis_url, options.users, random)
    client, feast = kinflow.Client(home), FeatureStore(repo_path=str(home / "feast"))
    in_python = {
        "kinflow": lambda ids: client.get_online_features(FEATURES, {views.USER: ids}).to_dict(),
        "Feast SDK": lambda ids: feast.get_online_features(FEATURES, {views.USER: ids}).to_dict(),
    }
    compare(f"{store}, Python", in_python, ids, options.seconds / 2, random)
    for name in ("all.parquet", "all.csv"):
        seconds = seconds_for("export", "user_demographics", home / name, "--home", home)
        report(f"{store}, export of user_demographics to {name}", options.users / seconds, "rows/s")
    report(f"{store}, get user", seconds_for("get", "user", ids[0], "--home", home, runs=3), "s")
    report(f"{store}, status", seconds_for("status", "--home", home, runs=3), "s")
    precompute(home, ids)
    feast_serve = [
        Path(sys.executable).with_name("feast"),
        "-c",
        home / "feast",
        "serve",
        "--no-access-log",
        "--gc-freeze",
    ]
    with ExitStack() as stack:
        ours = stack.enter_context(http_server(KINFLOW, "serve", "--home", home))
        theirs = stack.enter_context(http_server(*feast_serve, "--keep-alive-timeout", "600", "--max-requests", "0"))
        over_http = {
            "kinflow": lambda ids: ours(ids, features=FEATURES),
            "feast serve": lambda ids: theirs(ids, features=FEATURES),
            "precomputed": lambda ids: theirs(ids, feature_service="all"),
        }
        compare(f"{store}, HTTP", over_http, ids, options.seconds, random)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=8, help="for each way of looking up over HTTP")
    parser.add_argument("--store", choices=["Redis", "SQLite"], help="only this one")
    options = parser.parse_args()
    report("--help", seconds_for("--help", runs=5), "s")
    with scratch_folder() as folder, redis_server(folder) as redis:
        for store, url in {"Redis": redis.url, "SQLite": None}.items():
            if options.store in (None, store):
                measure(store, Path(folder) / store, url, options)


if __name__ == "__main__":
    main()
