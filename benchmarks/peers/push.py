"""kafka-python, follower counts in dicts, and `FeatureStore.push` in large batches."""

import json
import time
from collections import Counter

import pandas as pd
from feast.types import Int64
from kafka import KafkaConsumer

from peers.feast_store import store_with_view

_EVENTS_IN_A_PUSH = 50_000


def events_per_second(folder, redis, servers, topic, events):
    store = store_with_view(folder, redis, {"followers": Int64, "followees": Int64})
    consumer = KafkaConsumer(
        topic, bootstrap_servers=servers, api_version=(2, 3), auto_offset_reset="earliest", check_crcs=False
    )
    followers, followees, started, done = Counter(), Counter(), None, 0
    while done < events:
        changed, goal = set(), min(done + _EVENTS_IN_A_PUSH, events)
        while done < goal:
            for records in consumer.poll(100, max_records=goal - done).values():
                started, done = started or time.monotonic(), done + len(records)
                for event in (json.loads(record.value) for record in records):
                    if change := {"follow": 1, "unfollow": -1}.get(event["type"]):
                        followers[event["followee"]] += change
                        followees[event["follower"]] += change
                        changed.update((event["follower"], event["followee"]))
        rows = pd.DataFrame([(u, followers[u], followees[u]) for u in changed])
        rows.columns = ["user_id", "followers", "followees"]
        store.push("peer", rows.assign(ts=pd.Timestamp.now("UTC")))
    seconds = time.monotonic() - started
    consumer.close()
    return done / seconds
