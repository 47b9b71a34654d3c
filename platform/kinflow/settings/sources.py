"""How each source spells its events."""

from typing import Annotated

from pydantic import Field

from kinflow.settings.section import Section


class SourceSettings(Section):
    topic: str | None = Field(default=None, min_length=1)
    files: str | None = Field(default=None, min_length=1)
    type: str | None = None
    fields: dict[str, Annotated[str, Field(min_length=1)]] = {}
    types: dict[str, str] = {}
    columns: list[str] = []
