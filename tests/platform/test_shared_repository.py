"""Another team keeps its view in kinflow's Feast repository and Redis."""

import subprocess

import pandas as pd

from support.homes import KINFLOW

THEIRS = """
from feast import FeatureView, Field, FileSource
from feast.types import Int64, String

from kinflow_views import user_id

billing = FeatureView(
    name="billing",
    entities=[user_id],
    schema=[Field(name="user_id", dtype=String), Field(name="plan", dtype=Int64)],
    source=FileSource(name="plans", path="plans.parquet", timestamp_field="at"),
)
"""


def test_both_teams_views_and_values_survive_apply_an_erasure_and_a_refill(home, redis_server, monkeypatch):
    monkeypatch.setenv("KINFLOW_REDIS", redis_server.url)
    monkeypatch.setenv("KINFLOW_SHARDS", "1")
    users, repository = ["ann", "bob", "only theirs"], home.folder / "feast"

    def both():
        found = home.feast().get_online_features(["user_graph:followers", "billing:plan"], {"user_id": users}).to_dict()
        return found["followers"], found["plan"]

    home.ingest([{"follower": "x", "followee": user} for user in users[:2]])
    plans = pd.DataFrame({"user_id": users, "plan": [1, 2, 3], "at": pd.Timestamp("2024-05-01", tz="UTC")})
    plans.to_parquet(repository / "plans.parquet")
    (repository / "billing.py").write_text(THEIRS)
    subprocess.run([KINFLOW.with_name("feast"), "--chdir", repository, "apply"], check=True, capture_output=True)
    home.feast().write_to_online_store("billing", plans)
    assert both() == ([1, 1, None], [1, 2, 3])

    (repository / "data/applied").unlink()  # as after an upgrade: kinflow applies its views again
    redis_server.client.delete("kinflow:marker:kinflow:")  # and rewrites every row
    home.run("erase", "ann", "--now")
    assert both() == ([None, 1, None], [1, 2, 3])
