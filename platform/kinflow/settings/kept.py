"""The settings that a home remembers, since a command that ran without them would lose data or strand rows."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kinflow_streams import durable
from kinflow_streams.errors import KinflowError

if TYPE_CHECKING:
    from kinflow.settings import Settings

KEPT_FILE = "kept-settings.json"


def keep(settings: "Settings", home: Path) -> None:
    """Only the holder of the home's lock may."""
    chosen: dict[str, Any] = {"project": True, "history": {"keep_days"}, "own": True}
    kept = settings.model_dump(include=chosen, exclude_defaults=True)
    if (kept := {name: value for name, value in kept.items() if value}) != _kept_in(home):
        durable.overwrite(home / KEPT_FILE, msgspec.json.encode(kept))


def kept_for(given: "Settings", home: Path) -> dict[str, Any]:
    """To go beneath the given settings. `own` counts as one, or no definition could be removed."""
    kept = _kept_in(home)
    if given.own.model_fields_set:
        kept.pop("own", None)
    return kept


def _kept_in(home: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode((home / KEPT_FILE).read_bytes(), type=dict[str, Any])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except msgspec.DecodeError:
        raise KinflowError(f"{home / KEPT_FILE} is damaged. Delete it, and run with your kinflow.toml.") from None
