"""The views that hold counts. Each function gives a table of ids and features."""

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_features.serving.views import HASHTAG, USER
from kinflow_features.state.hashtags import MAX_PAIRED_TAGS, RELATED
from kinflow_features.verification.facts import Facts
from kinflow_streams.clock import UNDATED
from kinflow_streams.kinds import Kind

_TAGS_AT_ONCE = 5000


def user_graph(facts: Facts) -> pl.DataFrame:
    followers, followees, _ = facts.graph.degrees.T
    return pl.DataFrame({USER: facts.ids, "followers": followers, "followees": followees})


def user_activity(facts: Facts) -> pl.DataFrame:
    def total(events: pl.DataFrame, user: str, amount: str | None = None) -> pl.Series:
        weights = events[amount].fill_null(0).to_numpy() if amount else None
        return pl.Series(np.bincount(events[user].to_numpy(), weights, len(facts.ids))).cast(pl.Int64)

    posts, uses = facts.latest(Kind.POST), _uses(facts)
    columns = {USER: facts.ids, "posts": total(posts, "user"), "hashtags": total(uses, "user")}
    columns["unique_hashtags"] = total(uses.unique(["user", "tag"]), "user")
    for kind, name in ((Kind.LIKE, "likes"), (Kind.COMMENT, "comments")):
        reactions = facts.latest(kind)
        columns[f"{name}_given"] = total(reactions, "user", "count")
        columns[f"{name}_received"] = total(reactions, "other", "count") + total(posts, "user", name)
    return pl.DataFrame(columns)


def user_hashtags(facts: Facts) -> pl.DataFrame:
    best = _best(_uses(facts).group_by("user", "tag").len("posts"), "user")
    return best.select(facts.ids.gather(best["user"]).alias(USER), top_tags="tag", top_tag_posts="posts")


def hashtag_stats(facts: Facts, half_life: float, now: int) -> pl.DataFrame:
    uses, ts = _uses(facts), pl.col("ts")
    stats = uses.group_by(pl.col("tag").alias(HASHTAG)).agg(
        posts=pl.len(),
        authors=pl.col("user").n_unique(),
        trend=pl.when(ts != UNDATED).then(2 ** ((ts - now) / half_life)).sum(),
    )
    tags, paired = stats[HASHTAG].sort(), uses.filter(pl.len().over("post") <= MAX_PAIRED_TAGS)
    cells = paired["post"].to_numpy(), paired["tag"].cast(pl.Enum(tags)).to_physical().to_numpy()
    by_post = sparse.csr_array((np.ones(len(paired), np.int64), cells), shape=(len(uses) + 1, len(tags)))
    by_tag, related = by_post.T.tocsr(), []
    for first in range(0, len(tags) or 1, _TAGS_AT_ONCE):
        shared = (by_tag[first : first + _TAGS_AT_ONCE] @ by_post).tocoo()
        pairs = pl.DataFrame({"of": shared.row + first, "tag": shared.col, "posts": shared.data})
        related.append(_best(pairs.filter(pl.col("of") != pl.col("tag")), "of").cast({"of": pl.Int64}))
    best = pl.concat(related, how="vertical_relaxed").explode("tag", "posts")
    best = best.select(tags.gather(best["of"]).alias(HASHTAG), related=tags.gather(best["tag"]), related_posts="posts")
    return stats.join(best.group_by(HASHTAG).all(), HASHTAG, "left")


def _uses(facts: Facts) -> pl.DataFrame:
    posts = facts.latest(Kind.POST).filter(pl.col("tags").list.len() > 0)
    return posts.select("user", "ts", tag="tags").with_row_index("post").explode("tag")


def _best(counts: pl.DataFrame, by: str) -> pl.DataFrame:
    ranked = counts.sort("posts", "tag", descending=[True, False])
    return ranked.group_by(by).agg(pl.col("tag", "posts").head(RELATED))
