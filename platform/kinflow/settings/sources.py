"""How each source spells its events, and where their schemas are."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_core import PydanticCustomError

from kinflow.settings.section import Positive, Section
from kinflow_streams.errors import KinflowError

if TYPE_CHECKING:
    from kinflow_streams.sources.schema_registry import SchemaRegistry


class SourceSettings(Section):
    topic: str | None = Field(default=None, min_length=1)
    files: str | None = Field(default=None, min_length=1)
    url: str | None = Field(default=None, min_length=1)
    format: Literal["json", "avro", "debezium", "jetstream"] | None = None
    type: str | None = None
    fields: dict[str, Annotated[str, Field(min_length=1)]] = {}
    types: dict[str, str] = {}
    columns: list[str] = []

    @model_validator(mode="after")
    def _check_jetstream(self) -> Self:
        if self.url and (self.format != "jetstream" or self.topic or self.files):
            raise PydanticCustomError("url", 'a `url` needs format = "jetstream", and no `topic` or `files`')
        if self.format == "jetstream" and (self.type or self.fields or self.types):
            raise PydanticCustomError("format", "the jetstream format takes no `type`, `types` or `fields`")
        return self


class SchemaRegistrySettings(Section):
    url: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    ca_file: FilePath | None = None
    timeout_seconds: Positive = 15

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        """Messages show it."""
        if url and (not url.startswith(("http://", "https://")) or "@" in url):
            raise PydanticCustomError("url", "it must be an http or https address with no login in it")
        return url

    def client(self) -> "SchemaRegistry | None":
        """The login is checked only here, since servers and submitters share the settings but not the password."""
        from kinflow_streams.sources.schema_registry import SchemaRegistry

        if bool(self.username) != bool(self.password):
            raise KinflowError("Logging in to the schema registry needs both schema_registry.username and .password.")
        login = f"{self.username}:{self.password.get_secret_value()}" if self.password else None
        ca_file = str(self.ca_file.absolute()) if self.ca_file else None
        return SchemaRegistry(self.url, login, ca_file, self.timeout_seconds) if self.url else None
