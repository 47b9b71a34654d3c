"""Tags as the online store has them now, and which of them may be shown."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from pathlib import Path

import numpy as np

from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.views import HASHTAG_CHARTS, HASHTAG_STATS, USER_HASHTAGS
from kinflow_features.state.hashtags import MIN_AUTHORS
from kinflow_streams.arrays import Ints
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_streams.errors import UnreadableFileError
from kinflow_training.hashtags.statistics import Related

_CHART_SECONDS = 1.0


class DenyList:
    """A text file with a tag on each line. It is read again whenever it changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: tuple[int, ...] = ()
        self._tags: frozenset[str] = frozenset()

    def tags(self) -> frozenset[str]:
        try:
            stat = self._path.stat()
            if (stamp := (stat.st_mtime_ns, stat.st_size, stat.st_ino)) != self._stamp:
                self._tags = frozenset(map(normalise_tag, self._path.read_text("utf-8-sig").splitlines()))
                self._stamp = stamp
        except FileNotFoundError:
            return frozenset()
        except UnicodeDecodeError:
            raise UnreadableFileError(f"{self._path} is not UTF-8 text. Save it in UTF-8.") from None
        return self._tags


class LiveStatistics:
    def __init__(self, lookup: Lookup, denied: DenyList) -> None:
        self._lookup, self._denied = lookup, denied
        self._charts: dict[str, tuple[float, dict[str, float]]] = {}

    def related(self, tags: Sequence[str]) -> list[Related]:
        columns = self._lookup.columns(HASHTAG_STATS, tags, ["posts", "related", "related_posts"]).values()
        return [Related(posts or 0, others or [], shared or []) for posts, others, shared in zip(*columns, strict=True)]

    def posts_if_allowed(self, tags: Sequence[str]) -> Ints:
        posts, authors = self._lookup.columns(HASHTAG_STATS, tags, ["posts", "authors"]).values()
        denied = self._denied.tags()
        is_allowed = [
            (count or 0) >= MIN_AUTHORS and tag not in denied for tag, count in zip(tags, authors, strict=True)
        ]
        return np.array([count if allowed else 0 for count, allowed in zip(posts, is_allowed, strict=True)], np.int64)

    def first_allowed(self, ranked: Iterable[tuple[str, float]], count: int) -> list[tuple[str, float]]:
        found: list[tuple[str, float]] = []
        rest: Iterator[tuple[str, float]] = iter(ranked)
        block = count
        while len(found) < count and (some := list(islice(rest, block))):
            found += compress(some, self.posts_if_allowed([tag for tag, _ in some]))
            block *= 2
        return found[:count]

    def chart(self, name: str) -> dict[str, float]:
        """Best first. It is unfiltered, and up to a second old."""
        read_at, entries = self._charts.get(name, (-np.inf, {}))
        if time.monotonic() - read_at > _CHART_SECONDS:
            (tags,), (scores,) = self._lookup.columns(HASHTAG_CHARTS, [name]).values()
            self._charts[name] = time.monotonic(), (entries := dict(zip(tags or [], scores or [], strict=True)))
        return entries

    def tags_of(self, user: str) -> dict[str, int]:
        (tags,), (posts,) = self._lookup.columns(USER_HASHTAGS, [user]).values()
        return dict(zip(tags or [], posts or [], strict=True))
