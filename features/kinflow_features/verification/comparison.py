"""Sets what the online store serves against what the journal says."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import polars as pl

from kinflow_features.models import Models
from kinflow_features.options import FeatureOptions
from kinflow_features.serving import views
from kinflow_features.serving.own_views import all_views, counter_view, label_view
from kinflow_features.structures.table import Table
from kinflow_features.verification import counts, own, scores
from kinflow_features.verification.columns import SETTLED_ERROR
from kinflow_features.verification.facts import Facts

_EXAMPLES = 3


class Difference(msgspec.Struct):
    id: str
    feature: str
    served: Any
    expected: Any


class Finding(msgspec.Struct):
    view: str
    rows: int  # that the store holds
    wrong_rows: int  # or missing, or left over
    examples: list[Difference]


def verified(options: FeatureOptions) -> list[views.View]:
    """Left out: the charts, `rise` and the times of computing, which depend on when they were last published."""
    return [view for view in all_views(options.own).values() if view.entity != views.CHART]


def compare(
    served: Mapping[str, pl.DataFrame], facts: Facts, options: FeatureOptions, models: Models, now: int
) -> list[Finding]:
    decayed = [(views.HASHTAG_STATS.name, "trend", options.trend_half_life)]
    decayed += [(counter_view(each).name, each.name, each.half_life) for each in options.own.counters if each.half_life]
    for name, feature, half_life in decayed:
        value = pl.col(feature) * 2 ** ((pl.col(f"{feature}_at").dt.epoch("us") - now) / half_life)
        served = {**served, name: served[name].with_columns(value)}
    return [_finding(view, served[view.name], rows) for view, rows in _expected(facts, options, models, now)]


def _expected(
    facts: Facts, options: FeatureOptions, models: Models, now: int
) -> Iterator[tuple[views.View, pl.DataFrame]]:
    activity, stats = counts.user_activity(facts), counts.hashtag_stats(facts, options.trend_half_life, now)
    is_active, is_linked = activity.drop(views.USER).to_numpy().sum(axis=1) > 0, facts.graph.degrees.sum(axis=1) > 0
    yield views.USER_GRAPH, counts.user_graph(facts)
    yield views.USER_ACTIVITY, activity
    yield views.USER_HASHTAGS, counts.user_hashtags(facts)
    yield views.USER_PROPAGATION, scores.user_propagation(facts, options.propagation.keep)
    yield views.USER_DEMOGRAPHICS, scores.user_demographics(facts, is_active, models.demographics, options.max_p_minor)
    yield views.HASHTAG_STATS, stats
    for counter in options.own.counters:
        yield counter_view(counter), own.counter_rows(facts, counter, now)
    for label in options.own.labels:
        yield label_view(label), own.label_rows(facts, label, options.propagation.keep)
    for view, ids in (
        (views.USER_EMBEDDING, facts.ids.filter(is_linked & (facts.opted_out == 0))),
        (views.USER_PARADOX, facts.ids.filter(is_linked)),
        (views.HASHTAG_EMBEDDING, stats[views.HASHTAG]),
    ):
        yield view, scores.computed_table(view, ids, facts.seed, *models.tables.get(view.name, ("", Table.empty())))


def _finding(view: views.View, served: pl.DataFrame, expected: pl.DataFrame) -> Finding:
    features = [feature for feature in view.features if feature.name in expected.columns]
    expected = expected.cast({feature.name: served.schema[feature.name] for feature in features})
    both = served.join(expected, view.entity, "full", coalesce=True, suffix=" expected")
    wrong = both.with_columns(_differs(f, f"{f.name}?" in both.columns).alias(f"{f.name} differs") for f in features)
    wrong = wrong.filter(pl.any_horizontal(pl.col("^.* differs$"))).sort(view.entity)
    examples = []
    for row in wrong.head(_EXAMPLES).iter_rows(named=True):
        name = next(feature.name for feature in features if row[f"{feature.name} differs"])
        examples.append(Difference(row[view.entity], name, row[name], row[f"{name} expected"]))
    return Finding(view.name, len(served), len(wrong), examples)


def _differs(feature: views.Feature, may_be_close: bool) -> pl.Expr:
    served, expected = pl.col(feature.name), pl.col(f"{feature.name} expected")
    match feature.type:
        case views.COUNT:
            same = served.fill_null(0) == expected.fill_null(0)
        case views.COUNTS | views.TEXTS:
            same = served.fill_null([]) == expected.fill_null([])
        case views.SCORE:
            same = (served - expected).abs() <= SETTLED_ERROR + 1e-6 * expected.abs()
        case views.VECTOR:
            fits = served.list.len() == expected.list.len()
            gaps = pl.when(fits).then(served) - pl.when(fits).then(expected)
            same = (gaps.list.max() <= SETTLED_ERROR) & (gaps.list.min() >= -SETTLED_ERROR)
        case _:
            same = served == expected
    if may_be_close:
        same |= pl.col(f"{feature.name}?") & served.is_not_null() & expected.is_not_null()
    return ~(same.fill_null(False) | (served.is_null() & expected.is_null()))
