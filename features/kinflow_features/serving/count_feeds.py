"""The views that hold counts."""

import numpy as np

from kinflow_features.serving import views
from kinflow_features.serving.columns import Columns, lists
from kinflow_features.serving.feeds import ExactFeed
from kinflow_features.state.activity import Measure
from kinflow_features.state.graph import FOLLOWEES, FOLLOWERS
from kinflow_features.state.hashtags import Hashtags
from kinflow_features.state.network import Network
from kinflow_streams import clock
from kinflow_streams.arrays import Mask, Rows


class GraphFeed(ExactFeed):
    view = views.USER_GRAPH

    def __init__(self, network: Network) -> None:
        super().__init__(network.users.names)
        self._graph = network.graph

    def is_present(self, rows: Rows) -> Mask:
        return self._graph.links.sizes(rows) > 0

    def columns(self, rows: Rows) -> Columns:
        return {"followers": self._graph.degrees[rows, FOLLOWERS], "followees": self._graph.degrees[rows, FOLLOWEES]}


class ActivityFeed(ExactFeed):
    view = views.USER_ACTIVITY

    def __init__(self, network: Network) -> None:
        super().__init__(network.users.names)
        self._activity = network.activity

    def is_present(self, rows: Rows) -> Mask:
        return self._activity.has_any(rows)

    def columns(self, rows: Rows) -> Columns:
        return {measure.name.lower(): self._activity.counts[rows, measure] for measure in Measure}


class HashtagFeed(ExactFeed):
    view = views.HASHTAG_STATS

    def __init__(self, hashtags: Hashtags) -> None:
        super().__init__(hashtags.names)
        self._hashtags = hashtags

    def is_present(self, rows: Rows) -> Mask:
        return self._hashtags.posts[rows] > 0

    def columns(self, rows: Rows) -> Columns:
        hashtags, second = self._hashtags, clock.now() // clock.SECOND
        related, shared = hashtags.related.get(rows)
        lengths = np.count_nonzero(shared, axis=1)
        return {
            "posts": hashtags.posts[rows],
            "authors": hashtags.authors[rows],
            "trend": hashtags.trend.get(rows, second * clock.SECOND),
            "trend_at": np.full(len(rows), second, "datetime64[s]"),
            "related": lists(hashtags.names.texts.take(related[shared > 0]).to_arrow(), lengths),
            "related_posts": lists(shared[shared > 0].astype(np.int64), lengths),
        }
