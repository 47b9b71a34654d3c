"""Ranked lists over all tags. Each shard offers its leaders, and the publisher merges them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kinflow_features.serving.views import CHART, HASHTAG_CHARTS, TEXT, Update
from kinflow_features.state.hashtags import MIN_AUTHORS, Hashtags
from kinflow_streams.arrays import Floats, Ints

POPULAR, TRENDING = "popular", "trending"
CHART_LENGTH = 1000

Leaders = dict[str, list[tuple[float, str]]]


def leaders(hashtags: Hashtags, now: int) -> Leaders:
    rows = hashtags.owned()
    rows = rows[hashtags.authors[rows] >= MIN_AUTHORS]
    rise = hashtags.rise(rows, now)

    def best(rows: Ints, scores: Floats) -> list[tuple[float, str]]:
        if len(rows) > CHART_LENGTH:
            near_top = scores >= np.partition(scores, -CHART_LENGTH)[-CHART_LENGTH]
            rows, scores = rows[near_top], scores[near_top]
        order = np.lexsort((hashtags.names.keys[rows], -scores))[:CHART_LENGTH]
        return list(
            zip(scores[order].tolist(), hashtags.names.texts.take(rows[order]).to_arrow().to_pylist(), strict=True)
        )

    return {
        POPULAR: best(rows, hashtags.posts[rows].astype(np.float64)),
        TRENDING: best(rows[rise > 1], rise[rise > 1]),
    }


def merge(offers: Sequence[Leaders]) -> Update:
    rows = []
    for chart in (POPULAR, TRENDING):
        entries = sorted((entry for offer in offers for entry in offer[chart]), key=lambda entry: (-entry[0], entry[1]))
        top = entries[:CHART_LENGTH]
        rows.append({CHART: chart, "tags": [tag for _, tag in top], "scores": [score for score, _ in top]})
    return Update(HASHTAG_CHARTS.name, pa.RecordBatch.from_pylist(rows, HASHTAG_CHARTS.schema), pa.array([], TEXT))
