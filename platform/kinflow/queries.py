"""Opens a home for reading. No query touches a shard or starts Ray, so all work with the pipeline down."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kinflow.home import Home
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.readers import reader_of
from kinflow_features.serving.stored_settings import settings_file, stored_link

if TYPE_CHECKING:
    from kinflow_training.hashtags.explorer import Explorer
    from kinflow_training.hashtags.recommender import Recommender


class Queries:
    """Keep one open: it follows the store, promotions and the deny list by itself."""

    def __init__(self, home: Path | str = ".kinflow") -> None:
        self._home = Home(Path(home))
        self._opened = _Opened(self._home)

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
        for file, changed_at in self._opened.settings_files:
            if _changed_at(file) != changed_at:
                self._opened = _Opened(self._home)
                break
        return self._opened


def _changed_at(file: Path) -> int | None:
    with suppress(FileNotFoundError):
        return file.stat().st_mtime_ns
    return None


class _Opened:
    """Its imports are late: the settings and the tag models take longer to import than a lookup command may run."""

    def __init__(self, home: Home) -> None:
        self._home, own = home, settings_file(home.feast)
        self.settings_files = [(own, _changed_at(own))]
        if link := stored_link(home.feast):
            self.settings_files.append((link.settings_file, _changed_at(link.settings_file)))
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
