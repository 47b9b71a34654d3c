"""How to reach Kafka."""

from typing import Annotated, Literal

from pydantic import Field, FilePath, SecretStr

from kinflow.settings.section import Positive, Section


class KafkaSettings(Section):
    servers: str | None = None
    topics: list[str] = []
    types: dict[str, str] = {}
    group: str = "kinflow"
    api_version: Annotated[str, Field(pattern=r"^\d+(\.\d+)+$")] | None = None
    timeout_seconds: Positive = 15
    readers: int = Field(default=1, ge=1, le=256)
    tls: bool = False
    ca_file: FilePath | None = None
    username: str | None = None
    password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
