"""When and how models are trained."""

from pydantic import Field

from kinflow.settings.section import Positive, Section, Span


class TrainingSettings(Section):
    every_hours: Span = 24
    text_every_hours: Span = 1
    paradox_every_hours: Span = 24
    balanced: bool = False
    user_embedding: bool = True
    dimensions: int = Field(default=64, ge=2, le=1024)
    workers: int = Field(default=1, ge=1)
    deadline_minutes: Positive = 120
    seed: int = Field(default=0, ge=0)
