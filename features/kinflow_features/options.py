"""The settings that decide what a feature's value is."""

from dataclasses import dataclass, field

from kinflow_features.scores.propagation import Propagation
from kinflow_streams.clock import DAY


@dataclass(frozen=True)
class FeatureOptions:
    propagation: Propagation = field(default_factory=Propagation.constant)
    trend_half_life: float = DAY
    max_p_minor: float = 0.05
