"""Opens a home for reading. No query touches a shard or starts Ray, so all work with the pipeline down."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kinflow.home import Home
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.readers import reader_of, settings_file

if TYPE_CHECKING:
    from kinflow_training.hashtags.explorer import Explorer
    from kinflow_training.hashtags.recommender import Recommender


class Queries:
    """Keep one open: it follows the store, promotions and the deny list by itself."""

    def __init__(self, home: Path | str = ".kinflow") -> None:
        self._home = Home(Path(home))
        self._settings_file = settings_file(self._home.feast)
        self._opened = _Opened(self._home, self._configured_at())

    @property
    def lookup(self) -> Lookup:
        return self._current().lookup

    @property
    def recommender(self) -> "Recommender":
        return self._current().tag_operations[0]

    @property
    def explorer(self) -> "Explorer":
        return self._current().tag_operations[1]

    def close(self) -> None:
        self._opened.lookup.reader.close()

    def _current(self) -> "_Opened":
        """The home may have moved to another store, and the old one would go on serving stale rows."""
        if (configured_at := self._configured_at()) != self._opened.configured_at:
            self._opened = _Opened(self._home, configured_at)
        return self._opened

    def _configured_at(self) -> int | None:
        with suppress(FileNotFoundError):
            return self._settings_file.stat().st_mtime_ns
        return None


class _Opened:
    """Its imports are late: the settings and the tag models take longer to import than a lookup command may run."""

    def __init__(self, home: Home, configured_at: int | None) -> None:
        self._home, self.configured_at = home, configured_at
        self.lookup = Lookup(reader_of(home.feast, self._redis_setting))

    @cached_property
    def tag_operations(self) -> tuple["Recommender", "Explorer"]:
        from kinflow_training.hashtags.explorer import Explorer
        from kinflow_training.hashtags.live_statistics import DenyList, LiveStatistics
        from kinflow_training.hashtags.promoted import Promoted
        from kinflow_training.hashtags.recommender import Recommender
        from kinflow_training.registry import Registry

        live = LiveStatistics(self.lookup, DenyList(self._home.deny_list))
        promoted = Promoted(Registry(self._home.models))
        return Recommender(live, promoted), Explorer(live, promoted)

    def _redis_setting(self) -> str | None:
        from kinflow.settings import load_settings

        redis = load_settings(self._home.folder).redis
        return redis.get_secret_value() if redis else None
