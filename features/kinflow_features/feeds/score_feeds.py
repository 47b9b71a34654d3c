"""The views that hold gender and age scores."""

from functools import partial

import numpy as np

from kinflow_features.feeds.columns import Columns, scalars, vectors, words
from kinflow_features.feeds.score_feed import ScoreFeed
from kinflow_features.labels import AGE, AGE_BUCKETS, CLASSES, GENDER, SHARES, known, one_hot
from kinflow_features.models import DemographicModel
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.spreading import Spreading
from kinflow_features.serving import views
from kinflow_features.state.graph import NEIGHBOURS
from kinflow_features.state.network import Network
from kinflow_streams.arrays import AHEAD, Array, Floats, Rows, kernel, prefetch
from kinflow_streams.kinds import Gender

# The columns of a row of scores. The rest are choices, as far apart as needed for any change to be published.
_FEMALE, _AGES = 0, slice(1, 8)
_GENDER_DECLARED, _AGE_DECLARED, _BUCKET, _ELIGIBLE = 8, 9, 10, 11
_MODEL_TOLERANCE = 0.01
_OTHER_GENDER = int(Gender.OTHER)


@kernel
def _servable(shares: Floats, declared: Array, rows: Rows, width: int) -> Floats:
    """The female share and the age shares; NaN where there is no evidence or the user has ruled it out."""
    scores, (genders, ages) = np.empty((len(shares), width)), CLASSES
    for i, row in enumerate(rows):
        prefetch(declared, rows[min(i + 2 * AHEAD, len(rows) - 1)])
        is_willing, all_ages = not declared[row].opted_out, 0.0
        has_gender = (shares[i, 0] + shares[i, 1] > 0) & (declared[row].gender != _OTHER_GENDER) & is_willing
        scores[i, _FEMALE] = shares[i, 0] if has_gender else np.nan
        for j in range(ages):
            all_ages += shares[i, genders + j]
        for j in range(ages):
            scores[i, _FEMALE + 1 + j] = shares[i, genders + j] if (all_ages > 0) & is_willing else np.nan
    return scores


class PropagationFeed(ScoreFeed):
    view = views.USER_PROPAGATION

    def __init__(self, network: Network, spreading: Spreading, propagation: Propagation) -> None:
        super().__init__(
            network.users.names, _AGES.stop, propagation.tolerance, partial(spreading.grant_room, propagation)
        )
        self._users, self._spreading, self._propagation = network.users, spreading, propagation

    def scores(self, rows: Rows) -> Floats:
        users, (sums,) = self._spreading.inputs(rows, [self._propagation])
        return _servable(self._propagation.values(users, sums), self._users.declared, rows, _AGES.stop)

    def assume_published(self) -> None:
        self.guess_served()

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
        has_row = is_declared[:, GENDER] | is_declared[:, AGE]
        if self.model and len(rows):
            inferred = self.model.predict(users, sums)
            has_row |= users.degrees[:, NEIGHBOURS] > 0
            others = np.flatnonzero(~has_row)
            has_row[others] = inferred[others].any(axis=1) | self._network.activity.has_any(rows[others])
            shares += inferred * np.repeat(~is_declared, CLASSES, axis=1)
        declared = self._network.users.declared
        scores = _servable(shares, declared, rows, _ELIGIBLE + 1)
        scores[:, _GENDER_DECLARED], scores[:, _AGE_DECLARED] = is_declared.T
        scores[:, _BUCKET] = shares[:, SHARES[AGE]].argmax(axis=1) / len(AGE_BUCKETS)
        is_trusted = is_declared[:, AGE] | bool(self.model and self.model.knows_minors)
        scores[:, _ELIGIBLE] = is_trusted & (scores[:, _AGES.start] <= self._max_p_minor)
        scores[~has_row | declared["opted_out"][rows]] = np.nan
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
