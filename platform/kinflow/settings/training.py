"""When and how models are trained."""

from pydantic import Field, field_validator

from kinflow.settings.section import Positive, Section, Span


class TrainingSettings(Section):
    every_hours: Span = 24
    cron: str | None = None
    after_events: int = Field(default=0, ge=0)
    text_every_hours: Span = 1
    paradox_every_hours: Span = 24
    balanced: bool = False
    user_embedding: bool = True
    dimensions: int = Field(default=64, ge=2, le=1024)
    workers: int = Field(default=1, ge=1)
    deadline_minutes: Positive = 120
    seed: int = Field(default=0, ge=0)

    @field_validator("cron")
    @classmethod
    def _names_a_time(cls, cron: str | None) -> str | None:
        if cron:
            from croniter import croniter

            try:
                croniter(cron).get_next(float)
            except ValueError:
                raise ValueError("it is no cron expression that ever comes due, as `30 3 * * *` is") from None
        return cron
