"""The settings that a home remembers: those that change what is decoded, published or deleted.

A command that fell back to their defaults would republish other values, lose data or strand rows. Where to connect, and
with which secrets, is not kept.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
from pydantic import BaseModel

from kinflow_streams import durable
from kinflow_streams.errors import KinflowError

KEPT_FILE = "kept-settings.json"

# Each is kept whole, or no entry of a table could be removed.
_OF_SECTION = {
    "history": ("every_minutes", "keep_days"),
    "kafka": ("types",),
    "propagation": ("strategy", "alpha", "beta", "gamma", "steps"),
    "training": (
        *("every_hours", "cron", "after_events", "text_every_hours", "paradox_every_hours"),
        *("balanced", "user_embedding", "dimensions", "seed"),
    ),
}
KEPT = (
    *("project", "gender_codes", "max_p_minor", "trend_half_life_hours", "erase_within_hours", "sources", "own"),
    *(f"{section}.{name}" for section, names in _OF_SECTION.items() for name in names),
)

# A recalled setting must not overrule one that is given.
_GIVES_WAY_TO = {
    "sources": "kafka.types",
    "kafka.types": "sources",
    "training.cron": "training.every_hours",
    "propagation.strategy": "propagation.alpha",
}

ByName = dict[str, Any]  # with dots


def to_keep(settings: BaseModel) -> ByName:
    """Those that are not at their default."""
    changed = dict(_kept_among(settings.model_dump(exclude_defaults=True)))
    changed["sources"] = [source for source in changed.get("sources", []) if "url" not in source]  # it may hold a login
    return {name: value for name, value in changed.items() if value not in ("", [], {})}


def keep(values: ByName, home: Path) -> None:
    if values != _kept_in(home):
        durable.overwrite(home / KEPT_FILE, msgspec.json.encode(in_sections(values)))


def recall(given: BaseModel, home: Path) -> ByName:
    """What the home has kept, and was not given."""
    return {
        name: value
        for name, value in _kept_in(home).items()
        if not (_is_set(given, name) or _is_set(given, _GIVES_WAY_TO.get(name, name)))
    }


def in_sections(values: ByName) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in values.items():
        section, _, last = name.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[last] = value
    return nested


def _is_set(settings: BaseModel, name: str) -> bool:
    *sections, last = name.split(".")
    section = reduce(getattr, sections, settings)
    value = getattr(section, last)
    # `kinflow init` writes each section's heading, which sets nothing.
    return bool(value.model_fields_set) if isinstance(value, BaseModel) else last in section.model_fields_set


def _kept_among(nested: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in nested.items():
        if within + name in KEPT:
            yield within + name, value
        elif name in _OF_SECTION and isinstance(value, dict):
            yield from _kept_among(value, f"{name}.")


def _kept_in(home: Path) -> ByName:
    try:
        return dict(_kept_among(msgspec.json.decode((home / KEPT_FILE).read_bytes(), type=dict[str, Any])))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except msgspec.DecodeError:
        raise KinflowError(f"{home / KEPT_FILE} is damaged. Delete it, and run with your kinflow.toml.") from None
