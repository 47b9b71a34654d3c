"""Settings: the environment, then `kinflow.toml` in the working folder, then the one in the home, then what it kept."""

import logging
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from kinflow.settings import kept
from kinflow.settings.feast import FeastSettings
from kinflow.settings.features import HistorySettings, PropagationSettings
from kinflow.settings.http import HttpSettings
from kinflow.settings.kafka import KafkaSettings
from kinflow.settings.monitoring import MonitoringSettings
from kinflow.settings.own import OwnSettings
from kinflow.settings.sources import SchemaRegistrySettings, SourceSettings
from kinflow.settings.spelling import nearest_setting, warn_of_mistyped_variables
from kinflow.settings.training import TrainingSettings
from kinflow_streams.errors import KinflowError

log = logging.getLogger(__name__)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KINFLOW_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    shards: int = Field(default_factory=lambda: min(max((os.cpu_count() or 1) // 2, 1), 4), ge=1, le=1024)
    min_ray_workers: int = Field(default=0, ge=0)
    redis: SecretStr | None = None
    project: str = Field(default="kinflow", pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    gender_codes: dict[str, str] = {}
    max_p_minor: Annotated[float, Field(ge=0, lt=1)] = 0.05
    trend_half_life_hours: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 24
    erase_within_hours: Annotated[float, Field(gt=0, le=1e6)] = 24
    feast: FeastSettings = FeastSettings()
    history: HistorySettings = HistorySettings()
    http: HttpSettings = HttpSettings()
    sources: list[SourceSettings] = []
    schema_registry: SchemaRegistrySettings = SchemaRegistrySettings()
    kafka: KafkaSettings = KafkaSettings()
    monitoring: MonitoringSettings = MonitoringSettings()
    own: OwnSettings = OwnSettings()
    propagation: PropagationSettings = PropagationSettings()
    training: TrainingSettings = TrainingSettings()

    _to_keep: kept.ByName = {}  # taken now, before a command's options change any
    _recalled: tuple[str, ...] = ()

    def model_post_init(self, _: Any) -> None:
        self.http = self.http.model_copy(update={"own_views": self.own.view_names})
        self._to_keep = kept.to_keep(self)

    @property
    def redis_url(self) -> str | None:
        return self.redis.get_secret_value() if self.redis else None

    def name_recalled(self) -> None:
        if self._recalled:
            names = ", ".join(f"`{name}`" for name in self._recalled)
            log.info("Going on with the home's last %s. To go back to a default, set it.", names)

    def keep_in(self, home: Path) -> None:
        """Only the holder of the home's lock may."""
        kept.keep(self._to_keep, home)


def load_settings(home: Path) -> Settings:
    files = [home / "kinflow.toml", Path("kinflow.toml")]

    class FromFiles(Settings):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], init_settings: Any, *_: Any, **__: Any
        ) -> tuple[Any, ...]:
            in_files = TomlConfigSettingsSource(settings_cls, files, deep_merge=True)
            return EnvSettingsSource(settings_cls), in_files, init_settings

    warn_of_mistyped_variables(Settings, os.environ)
    recalled: kept.ByName = {}
    try:
        settings = FromFiles()
        if recalled := kept.recall(settings, home):
            settings = FromFiles(**kept.in_sections(recalled))
            settings._recalled = tuple(recalled)
        return settings
    except ValidationError as error:
        # Not pydantic's own message, which quotes the value: it may be a secret.
        fault = error.errors()[0]
        name, why, remedy = ".".join(map(str, fault["loc"])), fault["msg"].lower(), "Check kinflow.toml and KINFLOW_*."
        if recalled:  # what was given is valid alone
            remedy = f"The home has kept it in {kept.KEPT_FILE}: give it anew."
        if fault["type"] == "extra_forbidden":
            why, meant = "there is no such setting", nearest_setting(Settings, name)
            remedy = f"Did you mean `{meant}`?" if meant else "`kinflow init --print` lists them all."
        raise KinflowError(f"Setting `{name}`: {why}. {remedy}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, SettingsError) as error:
        raise KinflowError(f"The settings cannot be read: {error}. Check kinflow.toml and KINFLOW_*.") from None
