"""The views that hold counts."""

import numpy as np
import pyarrow as pa

from kinflow_features.feeds.columns import Columns, lists
from kinflow_features.feeds.feed import ExactFeed
from kinflow_features.serving import views
from kinflow_features.state.activity import Measure
from kinflow_features.state.graph import FOLLOWEES, FOLLOWERS
from kinflow_features.state.hashtags import RELATED, Hashtags
from kinflow_features.state.network import Network
from kinflow_features.state.top_related import best_cells
from kinflow_features.structures.names import Names
from kinflow_streams import clock
from kinflow_streams.arrays import Array, Mask, Rows


class GraphFeed(ExactFeed):
    view = views.USER_GRAPH

    def __init__(self, network: Network) -> None:
        super().__init__(network.users.names)
        self._graph = network.graph

    def is_present(self, rows: Rows) -> Mask:
        return self._graph.has_links(rows)

    def columns(self, rows: Rows, now: int) -> Columns:
        degrees = self._graph.degrees.take(rows, axis=0).astype(np.int64)
        return {"followers": degrees[:, FOLLOWERS], "followees": degrees[:, FOLLOWEES]}


class ActivityFeed(ExactFeed):
    view = views.USER_ACTIVITY

    def __init__(self, network: Network) -> None:
        super().__init__(network.users.names)
        self._activity = network.activity

    def is_present(self, rows: Rows) -> Mask:
        return self._activity.has_any(rows)

    def columns(self, rows: Rows, now: int) -> Columns:
        counts = self._activity.counts.take(rows, axis=0)
        return {measure.name.lower(): counts[:, measure] for measure in Measure}


class HashtagFeed(ExactFeed):
    view = views.HASHTAG_STATS

    def __init__(self, hashtags: Hashtags) -> None:
        super().__init__(hashtags.names)
        self._hashtags = hashtags

    def is_present(self, rows: Rows) -> Mask:
        return self._hashtags.posts[rows] > 0

    def columns(self, rows: Rows, now: int) -> Columns:
        hashtags, second = self._hashtags, now // clock.SECOND
        related, related_posts = _ranked(hashtags.related.get(rows), hashtags.names)
        return {
            "posts": hashtags.posts[rows],
            "authors": hashtags.authors[rows],
            "trend": hashtags.trend.get(rows, second * clock.SECOND),
            "trend_at": np.full(len(rows), second, "datetime64[s]"),
            "rise": hashtags.rise(rows, second * clock.SECOND),
            "related": related,
            "related_posts": related_posts,
        }

    def _may_differ(self, rows: Rows) -> bool:
        return True  # the trend has faded since


class UserTagsFeed(ExactFeed):
    view = views.USER_HASHTAGS

    def __init__(self, network: Network) -> None:
        super().__init__(network.users.names)
        self._counts, self._tags = network.posts.tags_of_user, network.hashtags.names

    def is_present(self, rows: Rows) -> Mask:
        return self._counts.sizes(rows) > 0

    def columns(self, rows: Rows, now: int) -> Columns:
        tags, posts = _ranked(best_cells(self._counts, rows, self._tags, RELATED), self._tags)
        return {"top_tags": tags, "top_tag_posts": posts}


def _ranked(best: Array, names: Names) -> tuple[pa.Array, pa.Array]:
    tags, counts = best[:, 0], best[:, 1]
    lengths = np.count_nonzero(counts, axis=1)
    return lists(names.texts.take(tags[counts > 0]).to_arrow(), lengths), lists(
        counts[counts > 0].astype(np.int64), lengths
    )
