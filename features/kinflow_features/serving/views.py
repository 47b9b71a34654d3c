"""Each feature is declared here, once. Its Feast view, its Arrow schema and its encoding follow from this."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from kinflow_features.paradox.measures import COMPARISONS

USER, HASHTAG, CHART = "user_id", "hashtag", "hashtag_chart"

COUNT, SCORE, TEXT, FLAG, TIME = pa.int64(), pa.float64(), pa.large_string(), pa.bool_(), pa.timestamp("s", "UTC")
VECTOR, COUNTS, TEXTS = pa.large_list(pa.float32()), pa.large_list(COUNT), pa.large_list(TEXT)


class Feature(NamedTuple):
    name: str
    type: pa.DataType
    meaning: str


@dataclass(frozen=True)
class View:
    name: str
    entity: str
    features: tuple[Feature, ...]

    @classmethod
    def of_schema(cls, name: str, schema: pa.Schema) -> "View":
        entity, *features = schema
        return cls(name, entity.name, tuple(Feature(field.name, field.type, "") for field in features))

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(self.entity, TEXT), *self.types.items()])

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        return {feature.name: feature.type for feature in self.features}

    def null_rows(self, ids: pa.Array) -> pa.RecordBatch:
        """What stands for removed rows where none can be deleted."""
        return pa.record_batch([ids, *(pa.nulls(len(ids), type) for type in self.types.values())], self.schema)


class Views(dict[str, View]):
    """By name. It never changes, so what is worked out from it can be cached."""

    __hash__ = object.__hash__  # type: ignore[assignment]


class Update(NamedTuple):
    """Rows of one view to write, and the ids of rows to remove."""

    view: str
    rows: pa.RecordBatch
    removed: pa.Array

    @property
    def shape(self) -> View:
        """All that a writer needs to know of the view, which may be one of the home's own."""
        return VIEWS.get(self.view) or View.of_schema(self.view, self.rows.schema)


def _view(name: str, entity: str, **features: tuple[pa.DataType, str]) -> View:
    return View(name, entity, tuple(Feature(feature, *rest) for feature, rest in features.items()))


USER_GRAPH = _view(
    "user_graph",
    USER,
    followers=(COUNT, "Users who follow this one"),
    followees=(COUNT, "Users whom this one follows"),
)
USER_ACTIVITY = _view(
    "user_activity",
    USER,
    posts=(COUNT, "Posts"),
    hashtags=(COUNT, "Uses of tags, over all posts"),
    unique_hashtags=(COUNT, "Distinct tags"),
    likes_given=(COUNT, "Like events by this user"),
    likes_received=(COUNT, "The posts' `likes`, plus like events with this author"),
    comments_given=(COUNT, "Comment events by this user"),
    comments_received=(COUNT, "The posts' `comments`, plus comment events with this author"),
)
USER_HASHTAGS = _view(
    "user_hashtags",
    USER,
    top_tags=(TEXTS, "The 20 tags that the user posts most; ties by name"),
    top_tag_posts=(COUNTS, "The user's posts with each of those"),
)
USER_PROPAGATION = _view(
    "user_propagation",
    USER,
    female=(SCORE, "Propagated gender, from 0 (male) to 1 (female)"),
    age=(VECTOR, "Propagated shares of the 7 age buckets"),
)
USER_DEMOGRAPHICS = _view(
    "user_demographics",
    USER,
    p_female=(SCORE, "Probability that the user is female"),
    age_probs=(VECTOR, "Probability of each of the 7 age buckets"),
    age_bucket=(TEXT, "The likeliest bucket"),
    p_minor=(SCORE, "Probability that the user is under 18"),
    adult_eligible=(FLAG, "Age is known and `p_minor` is at most the `max_p_minor` setting"),
    gender_source=(TEXT, "`declared` or `inferred`"),
    age_source=(TEXT, "`declared` or `inferred`"),
    demographics_version=(TEXT, "The model that scored this row"),
)
HASHTAG_STATS = _view(
    "hashtag_stats",
    HASHTAG,
    posts=(COUNT, "Posts with this tag"),
    authors=(COUNT, "Distinct users with such a post"),
    trend=(SCORE, "Dated posts, each halved for every half-life between its time and `trend_at`"),
    trend_at=(TIME, "When `trend` was computed"),
    rise=(SCORE, "`trend` over the tag's usual rate; 1 is steady"),
    related=(TEXTS, "The 20 tags that it shares most posts with; ties by name"),
    related_posts=(COUNTS, "The posts shared with each of those"),
)
_EMBEDDING = {"vector": (VECTOR, "The learned vector"), "embedding_version": (TEXT, "The model that it comes from")}
HASHTAG_EMBEDDING = _view("hashtag_embedding", HASHTAG, **_EMBEDDING)
USER_EMBEDDING = _view("user_embedding", USER, **_EMBEDDING)
USER_PARADOX = _view(
    "user_paradox",
    USER,
    **{
        f"{measure}_{statistic}_of_{side}": (SCORE, f"The {statistic} of `{measure}` over the user's {side}")
        for measure, side, statistic in COMPARISONS
    },
)
HASHTAG_CHARTS = _view(
    "hashtag_charts",
    CHART,
    tags=(TEXTS, "Up to 1,000 tags with three authors or more, best first"),
    scores=(VECTOR, "Their `posts` in the chart `popular`, and their `rise` in `trending`"),
)

# The built-in ones. For all of a home's, see `home_views`.
VIEWS = Views(
    (view.name, view)
    for view in (
        *(USER_GRAPH, USER_ACTIVITY, USER_HASHTAGS, USER_PROPAGATION, USER_DEMOGRAPHICS, USER_EMBEDDING, USER_PARADOX),
        *(HASHTAG_STATS, HASHTAG_EMBEDDING, HASHTAG_CHARTS),
    )
)
