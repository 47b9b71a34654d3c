"""The `feature_store.yaml` of a home's own repository."""

from pathlib import Path
from typing import Any

import yaml

from kinflow_features.serving.host import LINK, SETTINGS_FILE, Link


def settings_file(repository: Path) -> Path:
    return repository / SETTINGS_FILE


def stored_config(repository: Path) -> dict[str, Any]:
    settings = settings_file(repository)
    return dict(yaml.safe_load(settings.read_text())) if settings.exists() else {}


def stored_link(repository: Path) -> Link | None:
    """To the user's repository, if the views are there."""
    return link_in(stored_config(repository))


def link_in(config: dict[str, Any]) -> Link | None:
    return Link(**config[LINK]) if config.get(LINK) else None
