"""Backfill, restart, catch-up, steady load, freshness and memory through the `kinflow` command, beside the peers."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from harness import KINFLOW, redis_server, report, run_measured, scratch_folder
from kinflow.home import Home
from kinflow.pipeline.plan import Plan
from kinflow.settings import load_settings
from loads import SHAPES, Load
from peers import batch, push
from streaming import Streaming

STAGES = ["peers", "model", "steady", "retrain", "verify"]
NO_JOBS = json.dumps(dict.fromkeys(["every_hours", "text_every_hours", "paradox_every_hours"], 0))
QUIX_PYTHON = os.environ.get("QUIX_PYTHON", Path(sys.prefix) / "quix/bin/python")


def prepare(folder, load, redis, stages):
    """Ingest the history and train, or take both from an earlier run."""
    home, kept, dump = folder / "home", load.folder / "home", load.folder / "dump.rdb"
    own_dump = redis and Path(redis.client.config_get("dir")["dir"]) / dump.name
    if kept.exists():
        shutil.copytree(kept, home)
        if redis:
            redis.stop()
            own_dump.symlink_to(dump)
            redis.start()
        Plan(Home(home), load_settings(home)).repository().prepare()
        return
    seconds, peak = run_measured(KINFLOW, "ingest", load.history)
    report("Backfill from Parquet until readable and recorded", seconds, "s")
    report("  peak memory of all its processes", peak, "MB")
    if "peers" in stages:
        report("  SciPy and materialize", peer := batch.backfill_seconds(folder, redis, load.history), "s")
        report("  kinflow is faster by", peer / seconds, "x")
        forget_peer(folder, redis)
    if "model" in stages:
        seconds, peak = run_measured(KINFLOW, "train", "demographics")
        report("Train, promote and publish the demographic model", seconds, "s")
        report("  peak memory of all its processes", peak, "MB")
    if load.folder != folder:
        shutil.copytree(home, kept)
        if redis:
            redis.client.save()
            shutil.move(own_dump, dump)


def forget_peer(folder, redis):
    for path in folder.glob("peer*.db"):
        path.unlink()
    if redis:
        redis.client.pipeline(transaction=False).select(1).flushdb().select(0).execute()


def peer_rates(folder, redis, streaming, events):
    """On the first events of the backlog. Their state is then small, which favours them."""
    streaming.fill_topic("peers", events)
    command = [QUIX_PYTHON, Path(__file__).with_name("peers") / "quix.py", streaming.kafka.servers, "peers", events]
    quix = float(subprocess.check_output([*map(str, command), folder / "quix"]).split()[-1])
    pushed = push.events_per_second(folder, redis, streaming.kafka.servers, "peers", events // 3)
    forget_peer(folder, redis)
    return {"Quix Streams, counting only": quix, "FeatureStore.push": pushed}


def report_delays(name, delays):
    for percentile in (50, 99):
        report(f"{name}, produce to readable, p{percentile}", 1000 * np.percentile(delays, percentile), "ms")


def stream(streaming, load, peers, stages, retrain_seconds):
    with streaming.running() as seconds:
        report("Restart to first publish", seconds, "s")
        journaled, readable = streaming.catch_up()
        report(f"Backlog of {load.backlog:,} events, until journaled", load.backlog / journaled, "events/s")
        report("  until settled and readable", rate := load.backlog / readable, "events/s")
        for name, peer in peers.items():
            report(f"  {name}", peer, "events/s")
            report("    kinflow is faster by", rate / peer, "x")
        report("Memory of shards and coordinator, at once", streaming.memory()[0], "MB")
        time.sleep(3)
        own, total = streaming.memory()
        report("  three seconds later", own, "MB")
        report("  with the reader, the HTTP server and Ray", total, "MB")
        steady = round(2 * peers["FeatureStore.push"]) if peers else 35_000
        streaming.prepare_live_events(int(1000 * (20 + retrain_seconds)) + 25 * steady * ("steady" in stages))
        if "steady" in stages:
            report_delays("At 1,000 events/s", streaming.delays(1000, 20))
            report_delays(f"At {steady:,} events/s", streaming.delays(steady, 25))
        if "retrain" in stages:
            with streaming.held():
                training = subprocess.Popen([KINFLOW, "train", "demographics", "--force"], stdout=subprocess.DEVNULL)
            delays = streaming.delays(1000, retrain_seconds, lambda: training.poll() is None)
            assert not training.poll()
            report_delays(f"At 1,000 events/s during {'part of ' * (training.poll() is None)}a retrain", delays)
            training.kill()
        streaming.check()
    if "verify" in stages:
        report("Verify every row", run_measured(KINFLOW, "verify")[0], "s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 1M users, 10M follows and a backlog of 5M events")
    parser.add_argument("--shape", choices=SHAPES, default="standard")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", choices=["redis", "sqlite"], default="redis")
    parser.add_argument("--skip", choices=STAGES, nargs="+", default=[])
    parser.add_argument("--retrain-seconds", type=float, default=900, help="after which the retrain is cut short")
    parser.add_argument("--keep", type=Path, help="a folder for the load and the prepared home, to use them again")
    args = parser.parse_args()
    stages = set(STAGES) - set(args.skip)
    with scratch_folder() as folder, redis_server(folder) if args.store == "redis" else nullcontext() as redis:
        (kept := (args.keep or folder).absolute()).mkdir(exist_ok=True)
        load = Load(kept, args.scale, args.shape, args.seed)
        os.environ.update(KINFLOW_HOME=str(folder / "home"), KINFLOW_REDIS=redis.url if redis else "none")
        os.environ.update(KINFLOW_KAFKA__API_VERSION="2.3", KINFLOW_TRAINING=NO_JOBS)
        prepare(folder, load, redis, stages)
        streaming = Streaming(folder / "home", load)
        peers = peer_rates(folder, redis, streaming, min(load.backlog, 1_000_000)) if "peers" in stages else {}
        stream(streaming, load, peers, stages, args.retrain_seconds)


if __name__ == "__main__":
    main()
