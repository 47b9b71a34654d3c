"""One user's features, the reasons for their scores, and their friendship paradox."""

from collections.abc import Set
from typing import Any

import msgspec

from kinflow.api.access import may_read
from kinflow.home import Home
from kinflow_features.paradox.measures import MEASURES, SIDES, STATISTICS
from kinflow_features.serving.home_views import views_of
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.references import select
from kinflow_features.serving.views import USER, USER_ACTIVITY, USER_DEMOGRAPHICS, USER_GRAPH, USER_PARADOX, View
from kinflow_streams.journal.records import Header, read_record
from kinflow_training.registry import DEMOGRAPHICS, PARADOX, Registry

Row = dict[str, Any]


def describe_user(home: Home, lookup: Lookup, id: str, allowed: Set[str]) -> dict[str, Any]:
    from kinflow_features.labels import AGE_BUCKETS  # it brings Numba

    views = [view for view in views_of(home.feast).values() if view.entity == USER]
    shown = {view.name: _stored(lookup, view, id) for view in views if may_read({view.name}, allowed)}
    rows = {name: stored["values"] for name, stored in shown.items()}
    return {
        "views": shown,
        "hidden_views": [view.name for view in views if view.name not in shown],
        "age_buckets": AGE_BUCKETS,
        "reasons": _reasons(home, id, rows.get(USER_DEMOGRAPHICS.name, {})),
        "paradox": _paradox(home, rows),
    }


def _stored(lookup: Lookup, view: View, id: str) -> dict[str, Any]:
    (stamp,) = lookup.stored([select(view, ())], [id], stamped=True)[0].stamps
    return {
        "published_at": None if stamp is None else lookup.reader.time_of(stamp),
        "values": {name: value for name, (value,) in lookup.columns(view, [id]).items()},
        "meanings": {feature.name: feature.meaning for feature in view.features},
    }


def _reasons(home: Home, id: str, scores: Row) -> dict[str, Any]:
    """Only for a score that is being served as inferred: the table outlives opt-outs, erasures and new labels."""
    inferred = [label for label in ("gender", "age") if scores.get(f"{label}_source") == "inferred"]
    if not inferred:
        return {}
    import polars as pl  # these would slow the server's start

    from kinflow_streams.events import column_keys
    from kinflow_training.demographics.default.reasons import read_reasons

    (key,) = column_keys(pl.Series([id]), read_record(home.journal / "journal.json", Header).seed)
    reasons = read_reasons(Registry(home.models).folder(DEMOGRAPHICS, scores["demographics_version"]), int(key))
    return {label: msgspec.to_builtins(reasons[label]) for label in inferred if label in reasons}


def _paradox(home: Home, rows: dict[str, Row]) -> dict[str, Any] | None:
    theirs = rows.get(USER_PARADOX.name, {})
    if all(value is None for value in theirs.values()):
        return None
    readable = (rows.get(view.name, {}) for view in (USER_GRAPH, USER_ACTIVITY))
    own = {name: count or 0 for row in readable for name, count in row.items()}
    own |= {f"{name}_per_post": count / own["posts"] for name, count in own.items() if own.get("posts")}
    measures = [
        {
            "measure": measure,
            "own": own.get(measure),
            **{side: {each: theirs[f"{measure}_{each}_of_{side}"] for each in STATISTICS} for side in SIDES},
        }
        for measure in MEASURES
    ]
    return {"version": Registry(home.models).promotions().get(PARADOX), "measures": measures}
