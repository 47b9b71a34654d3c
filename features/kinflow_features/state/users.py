"""A shard's users, and what they have declared."""

import numpy as np

from kinflow_features.labels import AGE, AGE_EDGES, FIRST_OWN, GENDER, YEARS
from kinflow_features.state.messages import Events, select
from kinflow_features.structures.names import Named, Names
from kinflow_streams.arrays import Ints, Rows, with_room
from kinflow_streams.clock import YEAR
from kinflow_streams.kinds import Gender, Kind
from kinflow_streams.limits import MAX_AGE
from kinflow_streams.winners import Winners

_DECLARED = np.dtype(
    [("age_at", np.int64), ("age", np.int8), ("has_age", bool), ("gender", np.int8), ("opted_out", bool)], align=True
)


class Users:
    def __init__(self, now: int, own_labels: int = 0) -> None:
        self.names = Names()
        self.winners = Winners()
        self.declared = np.zeros(0, _DECLARED)
        self._own_classes = np.zeros((0, own_labels), np.int8)  # as declared: see `declared_class`
        self.labels = np.zeros((0, FIRST_OWN + own_labels), np.int8)  # what may spread: see `kinflow_features.labels`
        self._now = now

    def __len__(self) -> int:
        return len(self.names)

    def add(self, named: Named) -> Rows:
        rows = self.names.add(named)
        self.declared, self.labels = with_room(self.declared, len(self)), with_room(self.labels, len(self))
        self._own_classes = with_room(self._own_classes, len(self))
        return rows

    def own_class(self, rows: Ints, label: int) -> Ints:
        return np.asarray(self._own_classes[rows, label - FIRST_OWN])

    def declare(self, kind: Kind, events: Events) -> Rows:
        """Apply genders, ages, own labels or opt-outs. Returns the users changed."""
        events = select(events, self.winners.offer(events.identity, events.ts, events.arrival)[1])
        rows = self.names.find(events.user)
        if kind == Kind.GENDER:
            self.declared["gender"][rows] = events.values[:, 0]
        elif kind == Kind.AGE:
            self.declared["has_age"][rows] = events.live
            self.declared["age"][rows], self.declared["age_at"][rows] = events.values.T
        elif kind == Kind.OWN_LABEL:
            self._own_classes[rows, events.values[:, 1]] = events.values[:, 0]
        else:
            self.declared["opted_out"][rows] = events.live
        self.labels[rows] = self._labels_of(rows)
        return rows

    def erase(self, rows: Rows) -> None:
        self.declared[rows] = 0
        self.declared["opted_out"][rows] = True
        self.labels[rows] = self._own_classes[rows] = 0

    def advance(self, now: int) -> Ints:
        """Let the years pass. Returns the users who are a year older."""
        self._now = now
        rows = np.flatnonzero(self.labels[:, AGE])
        labels = self._labels_of(rows)
        moved: Ints = rows[labels[:, YEARS] != self.labels[rows, YEARS]]
        self.labels[rows] = labels
        return moved

    def _labels_of(self, rows: Ints) -> Ints:
        declared = self.declared[rows]
        age = declared["age"] + np.maximum(0, (self._now - declared["age_at"]) // YEAR)
        labels = np.zeros((len(rows), self.labels.shape[1]), np.int8)
        labels[:, FIRST_OWN:] = np.maximum(self._own_classes[rows], 0)
        labels[:, GENDER] = np.where(declared["gender"] == Gender.OTHER, 0, declared["gender"])
        labels[:, AGE] = (np.digitize(age, AGE_EDGES) + 1) * declared["has_age"]
        labels[:, YEARS] = np.clip(age, 1, MAX_AGE) * declared["has_age"]
        labels[declared["opted_out"]] = 0
        return labels
