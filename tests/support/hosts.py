"""A Feast repository that a user already has, with a view of their own on an INT64 join key."""

import sys
from contextlib import chdir

import pandas as pd
import yaml
from feast import FeatureStore
from feast.repo_operations import apply_total

from kinflow_features.serving.host import Link

THEIRS = """
from feast import Entity, FeatureView, Field, FileSource, ValueType
from feast.types import Int64

member = Entity(name="member", join_keys=["KEY"], value_type=ValueType.INT64)
user_graph = FeatureView(
    name="user_graph",
    entities=[member],
    schema=[Field(name="KEY", dtype=Int64), Field(name="plan", dtype=Int64)],
    source=FileSource(name="plans", path="plans.parquet", timestamp_field="at"),
)
"""


class UsersRepository:
    """Their view has the plain name of one of kinflow's."""

    def __init__(self, folder, online_store, join_key="member_id"):
        self.folder, self.key, self.link = folder, join_key, Link(str(folder), "kf_", join_key, "int64")
        (folder / "data").mkdir(parents=True)
        settings = {
            "project": "shop",
            "provider": "local",
            "registry": "data/registry.db",
            "offline_store": {"type": "duckdb"},
        }
        (folder / "feature_store.yaml").write_text(yaml.safe_dump(settings | {"online_store": online_store}))
        (folder / "theirs.py").write_text(THEIRS.replace("KEY", join_key))
        self.plans = pd.DataFrame({join_key: [7, 8, 99], "plan": [1, 2, 3], "at": pd.Timestamp("2024-05-01", tz="UTC")})
        self.plans.to_parquet(folder / "plans.parquet")

    def feast(self):
        return FeatureStore(repo_path=str(self.folder))

    def apply(self):
        """What `feast apply` runs, without the seconds that a new process takes."""
        paths = sys.path.copy()
        with chdir(self.folder):
            try:
                sys.path.insert(0, str(self.folder))
                apply_total(self.feast().config, self.folder, skip_source_validation=False)
            finally:
                sys.path[:] = paths
                for module in self.folder.glob("*.py"):
                    sys.modules.pop(module.stem, None)

    def get(self, feature, *ids):
        return self.feast().get_online_features([feature], {self.key: list(ids)}).to_dict()[feature.split(":")[1]]

    def registry(self):
        return (self.folder / "data/registry.db").read_bytes()
