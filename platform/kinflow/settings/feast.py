"""A Feast repository of the user's own, for kinflow's views to live in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from kinflow.settings.section import Section

if TYPE_CHECKING:
    from kinflow_features.serving.host import Link


class FeastSettings(Section):
    repository: str | None = Field(default=None, min_length=1)
    prefix: str = Field(default="kinflow_", pattern=r"^[a-z][a-z0-9_]{0,23}$")
    # Its length is a byte of the pattern that Redis is scanned with, and 42 is a wildcard.
    join_key: str = Field(default="user_id", pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    join_key_type: Annotated[Literal["string", "int64"], BeforeValidator(lambda word: str(word).lower())] = "string"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.repository and self.model_dump(exclude_defaults=True):
            raise ValueError("it needs a `repository`")
        return self

    def link(self) -> "Link | None":
        from kinflow_features.serving.host import NO_HOST, Link

        if not self.repository:
            return None
        folder = NO_HOST if self.repository == NO_HOST else str(Path(self.repository).expanduser().absolute())
        return Link(folder, self.prefix, self.join_key, self.join_key_type)
