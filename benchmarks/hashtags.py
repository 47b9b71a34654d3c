"""Hashtag training and recommendation at the Instagram paper's size, on simulated posts, beside gensim."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from harness import KINFLOW, redis_server, report, run_measured
from kinflow.queries import Queries
from kinflow_streams.journal.journal import Journal
from kinflow_streams.simulator.outputs import write_file
from kinflow_streams.simulator.simulation import Scenario, Simulation
from kinflow_training.hashtags.bag import word2vec_vectors
from kinflow_training.hashtags.queries import hide_latest, recalls
from kinflow_training.hashtags.rankings import by_mean_vector
from kinflow_training.hashtags.skip_gram import pair_vectors, random_vectors
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import MIN_POSTS, TagVectors

DIMENSIONS = 64
QUERIES = 2000
EVENTS = 10_700_000  # enough that their posts use 8.9M tags


def through_the_command(name, *command):
    seconds, peak = run_measured(KINFLOW, *command)
    report(name, seconds, "s")
    report("  peak memory of all its processes", peak, "MB")


def latency(home, queries):
    recommender = Queries(home).recommender
    recommender.recommend(queries[0][0])
    seconds = []
    for given, _ in queries:
        started = time.perf_counter()
        recommender.recommend(given)
        seconds.append(time.perf_counter() - started)
    for percentile in (50, 99):
        report(f"One recommendation, p{percentile}", 1000 * np.percentile(seconds, percentile), "ms")


def against_gensim(training, queries, patience):
    """Both on one core. gensim gets twice the epochs each time, until it matches our recall or has had its time."""
    known = training.take_tags(np.flatnonzero(training.posts >= MIN_POSTS))

    def timed(name, train):
        started = time.monotonic()
        vectors = TagVectors(known.tags, known.keys, known.posts, train())
        seconds = time.monotonic() - started
        recall = recalls(partial(by_mean_vector, vectors), queries)[-1]
        report(f"{name}: recall at 10 {recall:.3f} in", seconds, "s")
        return seconds, recall

    ours, goal = timed("Pair embeddings, with counting the pairs", partial(pair_vectors, known, DIMENSIONS, 0))
    start, epochs, theirs, recall = random_vectors(len(known.tags), DIMENSIONS, 0), 1, 0, 0
    while recall < goal and theirs < patience * ours:
        theirs, recall = timed(
            f"gensim skip-gram, {epochs} epochs", partial(word2vec_vectors, known, start, 0, epochs, True)
        )
        epochs *= 2
    report("  gensim's time for our recall, over ours" + ", at least" * (recall < goal), theirs / ours, "x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is the paper's size")
    parser.add_argument("--store", choices=["redis", "sqlite"], default="sqlite")
    parser.add_argument("--patience", type=float, default=3, help="gensim's time limit, in multiples of ours")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["KINFLOW_HOME"] = str(home := folder / "home")
        if args.store == "redis":
            os.environ["KINFLOW_REDIS"] = stack.enter_context(redis_server(folder)).url
        scenario = Scenario(users=45_000, events=int(args.scale * EVENTS), tags=int(args.scale * 275_000))
        posts = (table.filter(type="post").drop("text") for table in Simulation.of_last_week(scenario).traffic())
        write_file(posts, folder / "posts.parquet")
        through_the_command("Ingest until readable", "ingest", folder / "posts.parquet")
        through_the_command("Train vectors and reranker, promote and publish", "train", "hashtags")
        sets = TagSets.load(Journal(home / "journal"))
        print(f"{len(sets):,} simulated posts with tags, {sets.matrix.nnz:,} uses, {len(sets.tags):,} tags")
        training, queries = hide_latest(sets, np.random.default_rng(0))
        latency(home, queries[:QUERIES])
        against_gensim(training, queries[:QUERIES], args.patience)


if __name__ == "__main__":
    main()
