"""A stock Feast project with one view."""

from feast import Entity, FeatureStore, FeatureView, Field, FileSource, PushSource, RepoConfig, ValueType
from feast.data_format import ParquetFormat


def store_with_view(folder, redis, features, path=None):
    """`features` gives each one's Feast type. The view and its push source are named `peer`."""
    online = {"type": "sqlite", "path": str(folder / "peer-online.db")}
    if redis:
        online = {"type": "redis", "connection_string": f"{redis.address},db=1"}
    config = {"project": "peer", "provider": "local", "registry": str(folder / "peer.db"), "online_store": online}
    store = FeatureStore(config=RepoConfig(**config, offline_store="duckdb", entity_key_serialization_version=3))
    user = Entity(name="user_id", value_type=ValueType.STRING)
    rows = FileSource(path=str(path or folder / "none.parquet"), timestamp_field="ts", file_format=ParquetFormat())
    fields = [Field(name=name, dtype=type) for name, type in features.items()]
    view = FeatureView(name="peer", entities=[user], schema=fields, source=PushSource(name="peer", batch_source=rows))
    store.apply([user, view])
    return store
