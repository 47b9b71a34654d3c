"""What a team would build instead: kafka-python, follower counts in dicts, and `FeatureStore.push`."""

import json
import time
from collections import Counter

import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, PushSource, RepoConfig, ValueType
from feast.types import Int64
from kafka import KafkaConsumer


def events_per_second(folder, online_store, servers, topics, events):
    config = {"project": "peer", "provider": "local", "registry": str(folder / "peer.db"), "online_store": online_store}
    store = FeatureStore(config=RepoConfig(**config, entity_key_serialization_version=3))
    user = Entity(name="user_id", value_type=ValueType.STRING)
    source = PushSource(name="counts", batch_source=FileSource(path=str(folder / "none.parquet"), timestamp_field="ts"))
    fields = [Field(name=name, dtype=Int64) for name in ("followers", "followees")]
    store.apply([user, FeatureView(name="counts", entities=[user], schema=fields, source=source)])
    consumer = KafkaConsumer(
        *topics, bootstrap_servers=servers, api_version=(2, 3), auto_offset_reset="earliest", check_crcs=False
    )
    followers, followees = Counter(), Counter()
    started, done = time.monotonic(), 0
    while done < events:
        changed = set()
        for records in consumer.poll(100, max_records=50_000).values():
            done += len(records)
            for event in (json.loads(record.value) for record in records):
                if change := {"follow": 1, "unfollow": -1}.get(event["type"]):
                    followers[event["followee"]] += change
                    followees[event["follower"]] += change
                    changed.update((event["follower"], event["followee"]))
        if changed:
            rows = pd.DataFrame([(u, followers[u], followees[u]) for u in changed])
            rows.columns = ["user_id", "followers", "followees"]
            store.push("counts", rows.assign(ts=pd.Timestamp.now("UTC")))
    seconds = time.monotonic() - started
    consumer.close()
    return done / seconds
