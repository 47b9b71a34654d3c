"""How to reach Kafka."""

from typing import Annotated, Literal

from pydantic import Field, FilePath, SecretStr

from kinflow.settings.section import Positive, Section
from kinflow_streams.errors import KinflowError


class KafkaSettings(Section):
    servers: str | None = None
    topics: list[str] = []
    types: dict[str, str] = {}
    group: str = "kinflow"
    api_version: Annotated[str, Field(pattern=r"^\d+(\.\d+)+$")] | None = None
    timeout_seconds: Positive = 15
    readers: int = Field(default=1, ge=1, le=256)
    tls: bool | None = None  # by default, on if there is a password or a certificate
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    key_password: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"

    def security(self) -> dict[str, str]:
        """kafka-python's arguments for TLS and SASL."""
        files = {"ssl_cafile": self.ca_file, "ssl_certfile": self.cert_file, "ssl_keyfile": self.key_file}
        security = {name: str(file.absolute()) for name, file in files.items() if file}
        if bool(self.username) != bool(self.password):
            raise KinflowError("Logging in to Kafka needs both kafka.username and kafka.password.")
        if (self.key_file or self.key_password) and not self.cert_file:
            raise KinflowError("Kafka's client key has no certificate. Set kafka.cert_file.")
        if security and self.tls is False:
            raise KinflowError("Kafka's certificates need TLS. Remove them, or `kafka.tls = false`.")
        uses_tls = bool(security or self.password) if self.tls is None else self.tls
        security["security_protocol"] = ("SASL_" if self.password else "") + ("SSL" if uses_tls else "PLAINTEXT")
        if self.cert_file:  # with no password at all, OpenSSL would ask for one at the terminal
            security["ssl_password"] = self.key_password.get_secret_value() if self.key_password else ""
        if self.username and self.password:
            security |= {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.username,
                "sasl_plain_password": self.password.get_secret_value(),
            }
        return security
