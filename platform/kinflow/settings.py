"""Settings: the environment, then `kinflow.toml` in the working folder, then the one in the home."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from kinflow_streams.errors import KinflowError

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Span = Annotated[float, Field(ge=0, le=1e6)]  # 0 turns it off
Share = Annotated[float, Field(ge=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class KafkaSettings(_Section):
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


class SourceSettings(_Section):
    topic: str | None = Field(default=None, min_length=1)
    files: str | None = Field(default=None, min_length=1)
    type: str | None = None
    fields: dict[str, Annotated[str, Field(min_length=1)]] = {}
    types: dict[str, str] = {}
    columns: list[str] = []


class PropagationSettings(_Section):
    strategy: Literal["constant", "beta"] = "constant"
    alpha: Share = 0.2
    beta: Share = 0.8
    gamma: Share = 0.9
    steps: int = Field(default=3, ge=1, le=20)


class TrainingSettings(_Section):
    every_hours: Span = 24
    text_every_hours: Span = 1
    paradox_every_hours: Span = 24
    balanced: bool = False
    user_embedding: bool = True
    dimensions: int = Field(default=64, ge=2, le=1024)
    workers: int = Field(default=1, ge=1)
    deadline_minutes: Positive = 120
    seed: int = Field(default=0, ge=0)


class HistorySettings(_Section):
    every_minutes: Span = 60
    keep_days: Span = 30


class ViewToken(_Section):
    token: SecretStr
    views: list[str] = Field(min_length=1)


class HttpSettings(_Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=6580, ge=0, le=65535)
    max_ids: int = Field(default=5000, ge=1)
    read_token: SecretStr | None = None
    view_tokens: list[ViewToken] = []


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KINFLOW_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    shards: int = Field(default_factory=lambda: min(max((os.cpu_count() or 1) // 2, 1), 4), ge=1, le=1024)
    redis: SecretStr | None = None
    project: str = Field(default="kinflow", pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    gender_codes: dict[str, str] = {}
    max_p_minor: Annotated[float, Field(ge=0, lt=1)] = 0.05
    trend_half_life_hours: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 24
    erase_within_hours: Annotated[float, Field(gt=0, le=1e6)] = 24
    history: HistorySettings = HistorySettings()
    http: HttpSettings = HttpSettings()
    sources: list[SourceSettings] = []
    kafka: KafkaSettings = KafkaSettings()
    propagation: PropagationSettings = PropagationSettings()
    training: TrainingSettings = TrainingSettings()


def load_settings(home: Path) -> Settings:
    files = [home / "kinflow.toml", Path("kinflow.toml")]

    class FromFiles(Settings):
        @classmethod
        def settings_customise_sources(cls, settings_cls: type[BaseSettings], *_: Any, **__: Any) -> tuple[Any, ...]:
            return EnvSettingsSource(settings_cls), TomlConfigSettingsSource(settings_cls, files, deep_merge=True)

    try:
        return FromFiles()
    except ValidationError as error:
        # Not pydantic's own message, which quotes the value: it may be a secret.
        fault = error.errors()[0]
        why = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"].lower()
        raise KinflowError(
            f"Setting `{'.'.join(map(str, fault['loc']))}`: {why}. Check kinflow.toml and KINFLOW_*."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, SettingsError) as error:
        raise KinflowError(f"The settings cannot be read: {error}. Check kinflow.toml and KINFLOW_*.") from None
