"""What features are computed, and how long their past is kept."""

from typing import Literal

from pydantic import Field

from kinflow.settings.section import Section, Share, Span


class PropagationSettings(Section):
    strategy: Literal["constant", "beta"] = "constant"
    alpha: Share = 0.2
    beta: Share = 0.8
    gamma: Share = 0.9
    steps: int = Field(default=3, ge=1, le=20)


class HistorySettings(Section):
    every_minutes: Span = 60
    keep_days: Span = 30
