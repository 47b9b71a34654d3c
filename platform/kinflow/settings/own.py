"""The owner's own events, fields, counters and labels, as they are written. `kinflow.own` checks how they fit."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from kinflow.settings.section import Section


def _as_word(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value


Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=40)]
_Word = Annotated[str, BeforeValidator(_as_word), Field(pattern=r"\S")]
_Words = Annotated[
    list[_Word], BeforeValidator(lambda one: one if isinstance(one, list) else [one]), Field(min_length=1)
]


class CounterSettings(Section):
    event: str
    credit: str | None = None
    sum: str | None = None
    where: dict[str, _Words] = {}
    at_least: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    half_life_hours: Annotated[float, Field(ge=1, le=1e6)] | None = None


class LabelSettings(Section):
    classes: list[_Word] = Field(min_length=2, max_length=32)


class OwnSettings(Section):
    events: list[Name] = Field(default=[], max_length=50)
    fields: list[Name] = Field(default=[], max_length=50)
    counters: dict[Name, CounterSettings] = Field(default={}, max_length=100)
    labels: dict[Name, LabelSettings] = Field(default={}, max_length=20)

    @property
    def view_names(self) -> list[str]:
        return [f"user_{name}" for name in (*self.counters, *self.labels)]
