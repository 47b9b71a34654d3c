"""Opens a home for reading. No query touches a shard or starts Ray."""

from kinflow.home import Home
from kinflow.settings import load_settings
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.redis_url import export_password


def open_lookup(home: Home) -> Lookup:
    if redis := load_settings(home.folder).redis:
        export_password(redis.get_secret_value())
    return Lookup(home.feast)
