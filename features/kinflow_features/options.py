"""The settings that decide what a feature's value is."""

from dataclasses import dataclass, field, replace

from kinflow_features.labels import FIRST_OWN
from kinflow_features.own import NO_OWN, Own
from kinflow_features.scores.propagation import Propagation
from kinflow_streams.clock import DAY


@dataclass(frozen=True)
class FeatureOptions:
    propagation: Propagation = field(default_factory=Propagation.constant)
    trend_half_life: float = DAY
    max_p_minor: float = 0.05
    own: Own = NO_OWN

    @property
    def propagations(self) -> list[Propagation]:
        """That of gender and age, then one for each own label."""
        own = enumerate(self.own.labels, start=FIRST_OWN)
        return [
            self.propagation,
            *(replace(self.propagation, classes=(len(label.classes),), first_label=n) for n, label in own),
        ]
