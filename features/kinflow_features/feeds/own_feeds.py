"""The views of the counters and labels that the settings add."""

from functools import partial

import numpy as np

from kinflow_features.amounts import OTHER_CLASS
from kinflow_features.feeds.columns import Columns, vectors, words
from kinflow_features.feeds.feed import ExactFeed
from kinflow_features.feeds.score_feed import ScoreFeed
from kinflow_features.own import Label
from kinflow_features.scores.propagation import Propagation
from kinflow_features.scores.spreading import Spreading
from kinflow_features.serving.own_views import counter_view, label_view
from kinflow_features.state.totals import Totals
from kinflow_features.state.users import Users
from kinflow_streams import clock
from kinflow_streams.arrays import Floats, Mask, Rows

_CLASS, _IS_DECLARED = -2, -1  # in a row of scores, after the shares


class CounterFeed(ExactFeed):
    def __init__(self, users: Users, totals: Totals) -> None:
        super().__init__(users.names)
        self.view, self.totals = counter_view(totals.counter), totals

    def is_present(self, rows: Rows) -> Mask:
        return self.totals.has_any(rows)

    def columns(self, rows: Rows, now: int) -> Columns:
        second = now // clock.SECOND
        columns = self.totals.get(rows, second * clock.SECOND), np.full(len(rows), second, "datetime64[s]")
        return dict(zip(self.view.types, columns, strict=False))

    def _may_differ(self, rows: Rows) -> bool:
        return bool(self.totals.counter.half_life) or super()._may_differ(rows)


class LabelFeed(ScoreFeed):
    """As with gender, a user who has opted out, or has declared something outside the classes, gets no guess."""

    def __init__(self, users: Users, spreading: Spreading, label: Label, signal: Propagation) -> None:
        super().__init__(users.names, signal.width + 2, signal.tolerance, partial(spreading.grant_room, signal))
        self.view, self.signal = label_view(label), signal
        self._users, self._spreading, self._classes = users, spreading, label.classes

    def scores(self, rows: Rows) -> Floats:
        users, (sums,) = self._spreading.inputs(rows, [self.signal])
        shares, declared = self.signal.values(users, sums), self._users.own_class(rows, self.signal.first_label)
        scores = np.column_stack([shares, shares.argmax(axis=1) / len(self._classes), declared > 0])
        scores[~shares.any(axis=1) | (declared == OTHER_CLASS) | self._users.declared["opted_out"][rows]] = np.nan
        return scores

    def columns(self, scores: Floats) -> Columns:
        columns = (
            words(self._classes, np.rint(scores[:, _CLASS] * len(self._classes))),
            vectors(scores[:, :_CLASS], np.ones(len(scores), bool)),
            words(["inferred", "declared"], scores[:, _IS_DECLARED]),
        )
        return dict(zip(self.view.types, columns, strict=True))
