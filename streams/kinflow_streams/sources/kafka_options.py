"""How to reach Kafka, and what to read there."""

from dataclasses import dataclass, field
from typing import Any

from kinflow_streams.errors import KafkaUnavailableError
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.schema_registry import SchemaRegistry


@dataclass(frozen=True)
class KafkaOptions:
    servers: str
    topics: list[str]
    mappings: list[SourceMapping] = field(default_factory=list)
    gender_codes: dict[str, str] = field(default_factory=dict)
    group: str = "kinflow"
    api_version: str | None = None
    timeout_seconds: float = 15
    accept_gap: bool = False
    start: int | None = None  # the time at which to start partitions that have no offset
    outlasts_outages: bool = False
    security: dict[str, str] = field(default_factory=dict, repr=False)  # kafka-python's arguments for TLS and SASL
    registry: SchemaRegistry | None = None

    def connection(self) -> dict[str, Any]:
        """The arguments that kafka-python's consumer and producer share."""
        return {
            "bootstrap_servers": self.servers.split(","),
            "client_id": "kinflow",
            "api_version": tuple(map(int, self.api_version.split("."))) if self.api_version else None,
            "bootstrap_timeout_ms": int(self.timeout_seconds * 1000),
            **self.security,
        }

    def unavailable(self, error: Exception) -> KafkaUnavailableError:
        remedy = "Check the address and the broker, and whether it wants TLS or a login."
        cause = f"no broker answered in {self.timeout_seconds:g} s" if "Unable to bootstrap" in str(error) else error
        return KafkaUnavailableError(f"Kafka at {self.servers} failed: {cause}. {remedy}")
