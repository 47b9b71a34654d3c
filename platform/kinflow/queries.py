"""Opens a home for reading. No query touches a shard or starts Ray, so all work with the pipeline down."""

from pathlib import Path

from kinflow.home import Home
from kinflow.settings import load_settings
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.redis_url import export_password
from kinflow_features.serving.repository import store_of
from kinflow_training.hashtags.explorer import Explorer
from kinflow_training.hashtags.live_statistics import DenyList, LiveStatistics
from kinflow_training.hashtags.promoted import Promoted
from kinflow_training.hashtags.recommender import Recommender
from kinflow_training.registry import Registry


class Queries:
    """Keep one open: it follows the store, promotions and the deny list by itself."""

    def __init__(self, home: Path | str = ".kinflow") -> None:
        opened = Home(Path(home))
        if redis := load_settings(opened.folder).redis:
            export_password(redis.get_secret_value())
        self.lookup = Lookup(store_of(opened.feast))
        live, promoted = LiveStatistics(self.lookup, DenyList(opened.deny_list)), Promoted(Registry(opened.models))
        self.recommender, self.explorer = Recommender(live, promoted), Explorer(live, promoted)
