"""What each kind of record costs, and how long the other commands take, beside a running pipeline."""

import argparse
import json
import os
import subprocess
import time

import numpy as np
import polars as pl
import psutil

import kinflow
from harness import KINFLOW, family, redis_server, report, scratch_folder, wait_until
from kinflow_streams.journal.journal import Journal
from kinflow_streams.simulator.simulation import Scenario, Simulation
from standard_load import NO_JOBS


def command(title, *arguments):
    started = time.monotonic()
    subprocess.run([KINFLOW, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    if title:
        report(title, time.monotonic() - started, "s")


def records(scale):
    """Users come first, each with a label, so that the other kinds add none."""
    users = int(1_000_000 * scale)
    simulation = Simulation.of_last_week(Scenario(users, 10 * users, 10 * users, labelled=1, tags=270_000, seed=1))
    history, traffic = pl.concat(simulation.history()), pl.concat(simulation.traffic())
    kinds = {"user": history.filter(type="label"), "follow": history.filter(type="follow")}
    return kinds | {"post": traffic.filter(type="post"), "like": traffic.filter(type="like")}


def footprints(folder, run, redis, scale):
    def sizes():
        time.sleep(4)  # for the burst's memory to be given back
        actors = (p.memory_info() for p in family(run) if "_Host" in " ".join(p.cmdline()[:1]))
        memory = sum(each.rss - each.shared for each in actors)
        disk = sum(part.path.stat().st_size for part in Journal(folder / "home/journal").parts())
        return np.array([memory, redis.client.info()["used_memory"], disk])

    kinds = records(scale)
    pl.concat(events.head(100) for events in kinds.values()).write_parquet(folder / "warm-up.parquet")
    command(None, "ingest", folder / "warm-up.parquet")
    for kind, events in kinds.items():
        events.write_parquet(path := folder / f"{kind}.parquet")
        before = sizes()
        command(f"ingest of {len(events):,} {kind}s", "ingest", path)
        for place, size in zip(["the actors", "Redis", "the journal"], (sizes() - before) / len(events), strict=True):
            report(f"  bytes of each in {place}", size, "")
    return kinds


def commands(folder, kinds):
    follows = kinds["follow"].select("follower", "followee", "ts")
    follows.write_csv(folder / "follows.csv")
    follows.write_ndjson(folder / "follows.jsonl")
    for name in ("follows.csv", "follows.jsonl"):
        command(f"ingest --dry-run of {name}", "ingest", "--dry-run", folder / name)
    command("--help", "--help")
    command("status", "status")
    command("get user", "get", "user", "sim1")
    command("tags trending", "tags", "trending")
    command("export of user_activity", "export", "user_activity", folder / "activity.parquet")
    command("verify", "verify")
    command("paradox", "paradox", "--chart", folder / "paradox.png")
    command("erase", "erase", "sim2")
    command("erase --now", "erase", "sim3", "--now")
    command("backup", "backup", folder / "backup")
    with kinflow.Client() as client:
        for size in (1, 5000):
            batch, times = follows.head(size).to_dicts(), []
            for _ in range(20):
                started = time.monotonic()
                client.send_events(batch)
                times.append(time.monotonic() - started)
            report(f"send_events of {size:,}, p50", 1000 * np.median(times), "ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.3, help="1 is 1M users and 10M follows")
    scale = parser.parse_args().scale
    with scratch_folder() as folder, redis_server(folder) as redis:
        os.environ.update(KINFLOW_HOME=str(folder / "home"), KINFLOW_REDIS=redis.url, KINFLOW_TRAINING=NO_JOBS)
        run = psutil.Popen([KINFLOW, "run"], stdout=subprocess.DEVNULL)
        try:
            wait_until(lambda: json.loads(subprocess.check_output([KINFLOW, "status", "--json"]))["running"])
            commands(folder, footprints(folder, run, redis, scale))
        finally:
            run.terminate()
            run.wait()
        os.environ.update(KINFLOW_HOME=str(folder / "past"), KINFLOW_PROJECT="past")
        command("ingest --history 1d of the follows", "ingest", "--history", "1d", folder / "follow.parquet")


if __name__ == "__main__":
    main()
