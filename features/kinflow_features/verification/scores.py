"""The views that hold scores, and what jobs computed. A column `NAME?` marks the values that are too close to call."""

import numpy as np
import polars as pl
from scipy import sparse

from kinflow_features.labels import AGE, AGE_BUCKETS, GENDER, SHARES, known, one_hot
from kinflow_features.models import DemographicModel
from kinflow_features.serving.views import USER, VECTOR, View
from kinflow_features.structures.table import Table
from kinflow_features.verification.columns import SETTLED_ERROR, as_lists, is_close_call, sources
from kinflow_features.verification.facts import Facts
from kinflow_streams.arrays import Floats, Mask
from kinflow_streams.events import column_keys
from kinflow_streams.kinds import Gender

_USERS_AT_ONCE = 50_000


def propagate(scores: Floats, links: sparse.csr_array, keep: tuple[float, ...]) -> None:
    """One label's shares, in place: Algorithm 1 of the Tumblr paper, with an alpha for each step.

    >>> chain = sparse.csr_array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> scores = np.array([[1.0, 0], [0, 0], [0, 1]])
    >>> propagate(scores, chain, keep=(0.2,))
    >>> scores[1].tolist()
    [0.5, 0.5]
    """
    is_labelled = scores.any(axis=1)
    for alpha in keep:
        is_reached = scores.any(axis=1)
        neighbours = links @ is_reached
        moves, own = (neighbours > 0) & ~is_labelled, np.where(is_reached, alpha, 0)[:, None]
        scores[moves] = (own * scores + (1 - own) * (links @ scores) / np.maximum(neighbours, 1)[:, None])[moves]


def user_propagation(facts: Facts, keep: tuple[float, ...]) -> pl.DataFrame:
    shares = one_hot(facts.labels).astype(np.float64)
    for classes in SHARES:
        propagate(shares[:, classes], facts.graph.links, keep)
    female, age = _shown(facts, shares)
    return pl.DataFrame({USER: facts.ids, "female": female, "age": age})


def user_demographics(facts: Facts, is_active: Mask, model: DemographicModel | None, most_minor: float) -> pl.DataFrame:
    graph, labels, everyone = facts.graph, facts.labels, np.arange(len(facts.ids))
    shares, is_declared = one_hot(labels), known(labels)
    has_row = is_declared.any(axis=1)
    if model:
        sums, inferred = [graph.sums(signal, labels, everyone) for signal in model.signals], np.zeros_like(shares)
        for rows in (everyone[start : start + _USERS_AT_ONCE] for start in everyone[::_USERS_AT_ONCE]):
            inferred[rows] = model.predict(graph.facts(labels, rows), [each[rows] for each in sums])
        has_row |= inferred.any(axis=1) | graph.degrees.any(axis=1) | is_active
        for label, classes in enumerate(SHARES):
            shares[~is_declared[:, label], classes] = inferred[~is_declared[:, label], classes]
    female, age = _shown(facts, shares)
    minor, is_trusted = age.list.first(), is_declared[:, AGE] | bool(model and model.knows_minors)

    def source(label: int, value: pl.Series) -> pl.Expr:
        return pl.when(value.is_not_null()).then(sources(is_declared[:, label]))

    return pl.select(
        facts.ids.alias(USER),
        pl.Series("age_bucket?", is_close_call(shares[:, SHARES[AGE]])),
        ((minor - most_minor).abs() < SETTLED_ERROR).alias("adult_eligible?") & pl.Series(~is_declared[:, AGE]),
        p_female=female,
        age_probs=age,
        age_bucket=pl.Series(AGE_BUCKETS).gather(age.list.arg_max()),
        p_minor=minor,
        adult_eligible=(minor <= most_minor).fill_null(False) & pl.Series(is_trusted),
        gender_source=source(GENDER, female),
        age_source=source(AGE, age),
        demographics_version=pl.lit(model.version if model else None, pl.String),
    ).filter(has_row & (facts.opted_out == 0))


def computed_table(view: View, ids: pl.Series, seed: int, version: str, table: Table) -> pl.DataFrame:
    """`ids` are those that may be served."""
    ids = ids.filter(table.has(column_keys(ids, seed)))
    values, rows = table.get(column_keys(ids, seed)), ids.to_frame(view.entity)
    if view.features[0].type == VECTOR:
        return rows.with_columns(vector=as_lists(values), embedding_version=pl.lit(version))
    columns = zip(view.features, values.T.reshape(len(view.features), len(ids)), strict=True)
    return rows.with_columns(pl.Series(feature.name, column, nan_to_null=True) for feature, column in columns)


def _shown(facts: Facts, shares: Floats) -> tuple[pl.Series, pl.Series]:
    has_gender, has_age = (shares[:, classes].any(axis=1) & (facts.opted_out == 0) for classes in SHARES)
    female, age = pl.select(
        female=pl.when(pl.Series(has_gender & (facts.genders != Gender.OTHER))).then(pl.Series(shares[:, 0])),
        age=pl.when(pl.Series(has_age)).then(as_lists(shares[:, SHARES[AGE]])),
    ).get_columns()
    return female, age
