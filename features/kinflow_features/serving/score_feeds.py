"""The views that hold gender and age scores."""

import numpy as np

from kinflow_features.labels import AGE, AGE_BUCKETS, GENDER, SHARES, known, one_hot
from kinflow_features.models import DemographicModel
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.spreading import Spreading
from kinflow_features.serving import views
from kinflow_features.serving.columns import Columns, scalars, vectors, words
from kinflow_features.serving.feeds import ScoreFeed
from kinflow_features.state.network import Network
from kinflow_streams.arrays import Array, Floats, Rows
from kinflow_streams.kinds import Gender

# The columns of a row of scores. The rest are choices, as far apart as needed for any change to be published.
_FEMALE, _AGES = 0, slice(1, 8)
_GENDER_DECLARED, _AGE_DECLARED, _BUCKET, _ELIGIBLE = 8, 9, 10, 11
_MODEL_TOLERANCE = 0.01


def _servable(shares: Floats, declared: Array) -> Floats:
    """The female share and the age shares; NaN where there is no evidence or the user has ruled it out."""
    scores = np.column_stack([shares[:, SHARES[GENDER].start], shares[:, SHARES[AGE]]])
    scores[(shares[:, SHARES[GENDER]].sum(axis=1) == 0) | (declared["gender"] == Gender.OTHER), _FEMALE] = np.nan
    scores[shares[:, SHARES[AGE]].sum(axis=1) == 0, _AGES] = np.nan
    scores[declared["opted_out"]] = np.nan
    return scores


class PropagationFeed(ScoreFeed):
    view = views.USER_PROPAGATION

    def __init__(self, network: Network, spreading: Spreading, propagation: Propagation) -> None:
        super().__init__(network.users.names, _AGES.stop, propagation.tolerance)
        self._users, self._spreading, self._propagation = network.users, spreading, propagation

    def scores(self, rows: Rows) -> Floats:
        users, (sums,) = self._spreading.inputs(rows, [self._propagation])
        return _servable(self._propagation.values(users, sums), self._users.declared[rows])

    def columns(self, scores: Floats) -> Columns:
        has = ~np.isnan(scores)
        return {
            "female": scalars(scores[:, _FEMALE], has[:, _FEMALE]),
            "age": vectors(scores[:, _AGES], has[:, _AGES.start]),
        }


class DemographicsFeed(ScoreFeed):
    """Declared values are served with or without a model, and always win over it."""

    view = views.USER_DEMOGRAPHICS

    def __init__(self, network: Network, spreading: Spreading, max_p_minor: float) -> None:
        super().__init__(network.users.names, _ELIGIBLE + 1, _MODEL_TOLERANCE)
        self._network, self._spreading, self._max_p_minor = network, spreading, max_p_minor
        self.model: DemographicModel | None = None

    def scores(self, rows: Rows) -> Floats:
        users, sums = self._spreading.inputs(rows, self.model.signals if self.model else [])
        shares, is_declared = one_hot(users.labels), known(users.labels)
        has_row = is_declared.any(axis=1)
        if self.model and len(rows):
            inferred = self.model.predict(users, sums)
            has_row |= inferred.any(axis=1) | users.degrees.any(axis=1) | self._network.activity.has_any(rows)
            for label, columns in enumerate(SHARES):
                shares[:, columns] += inferred[:, columns] * ~is_declared[:, [label]]
        declared = self._network.users.declared[rows]
        scores = _servable(shares, declared)
        bucket = shares[:, SHARES[AGE]].argmax(axis=1) / len(AGE_BUCKETS)
        is_trusted = is_declared[:, AGE] | bool(self.model and self.model.knows_minors)
        is_eligible = is_trusted & (scores[:, _AGES.start] <= self._max_p_minor)
        scores = np.column_stack([scores, is_declared, bucket, is_eligible])
        scores[~has_row | declared["opted_out"]] = np.nan
        return scores

    def columns(self, scores: Floats) -> Columns:
        has_gender, has_age = ~np.isnan(scores[:, _FEMALE]), ~np.isnan(scores[:, _AGES.start])
        sources = [None, "inferred", "declared"]
        return {
            "p_female": scalars(scores[:, _FEMALE], has_gender),
            "age_probs": vectors(scores[:, _AGES], has_age),
            "age_bucket": words([None, *AGE_BUCKETS], has_age * (1 + np.rint(scores[:, _BUCKET] * len(AGE_BUCKETS)))),
            "p_minor": scalars(scores[:, _AGES.start], has_age),
            "adult_eligible": scores[:, _ELIGIBLE] > 0,
            "gender_source": words(sources, has_gender * (1 + scores[:, _GENDER_DECLARED])),
            "age_source": words(sources, has_age * (1 + scores[:, _AGE_DECLARED])),
            "demographics_version": words([self.model.version if self.model else None], np.zeros(len(scores), int)),
        }
