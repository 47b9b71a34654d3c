"""A point-in-time training set: each label gets the user's features as they stood at its time, and none from later.

kinflow ingest --history 1d examples/data/events.jsonl
python examples/training_set.py .kinflow/feast examples/data/churn.csv training.parquet
"""

import argparse

import pandas as pd
from feast import FeatureStore


def training_set(store: FeatureStore, labels: pd.DataFrame) -> pd.DataFrame:
    """`labels` has `user_id` and `event_timestamp`. Its other columns are kept."""
    features = store.get_feature_service("user_engagement")
    rows = store.get_historical_features(labels, features).to_df()
    counts = rows.columns.difference(labels.columns)
    rows[counts] = rows[counts].fillna(0).astype("int64")  # a count with nothing behind it is null
    return rows.sort_values(["event_timestamp", "user_id"], ignore_index=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Joins labels with features as of each label's time.")
    parser.add_argument("repository")
    parser.add_argument("labels", help="a CSV file with user_id and event_timestamp")
    parser.add_argument("output", help="a Parquet file")
    given = parser.parse_args()
    # Ids are text: "007" is not 7, and "NA" is somebody.
    labels = pd.read_csv(given.labels, converters={"user_id": str})
    labels["event_timestamp"] = pd.to_datetime(labels["event_timestamp"], utc=True, format="ISO8601")
    rows = training_set(FeatureStore(repo_path=given.repository), labels)
    rows.to_parquet(given.output)
    print(rows.to_string(index=False, max_rows=20))
