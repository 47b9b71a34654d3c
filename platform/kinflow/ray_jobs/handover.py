"""What a job is told: its command line and its settings. Whoever may list the cluster's jobs can read both."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from kinflow.settings import Settings
from kinflow_streams.errors import KinflowError

_URL_WITH_LOGIN = re.compile(r"://\S*(@|[?&][\w-]*(password|token|secret|key)[\w-]*=)", re.IGNORECASE)


def entrypoint(arguments: Sequence[str]) -> str:
    if any(map(_URL_WITH_LOGIN.search, arguments)):
        raise KinflowError("A job's command line cannot hold a password. Set it in the cluster's environment instead.")
    return shlex.join(["exec", "kinflow", *arguments])  # so that a signal ends no shell before the command has


def environment(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """The settings that were given, as variables; and the names of those that are left out as secret."""
    sent, withheld = {}, []
    for name, value in _given(settings, "KINFLOW_"):
        if name == "KINFLOW_REDIS" and value and not re.search(r"[@?]", value.get_secret_value()):
            value = value.get_secret_value()  # it only names the server
        if _is_secret(value):
            withheld.append(name)
        elif value is not None:
            plain = to_jsonable_python(value.absolute() if isinstance(value, Path) else value)
            sent[name] = plain if isinstance(plain, str) else json.dumps(plain)
    return sent, withheld


def _given(section: BaseModel, prefix: str) -> Iterator[tuple[str, Any]]:
    values = section.model_dump(exclude_unset=True)
    for name, value in values.items():
        if isinstance(inner := getattr(section, name), BaseModel):
            yield from _given(inner, f"{prefix}{name.upper()}__")
        else:
            yield f"{prefix}{name.upper()}", value


def _is_secret(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_secret, value.values() if isinstance(value, dict) else value))
    return isinstance(value, SecretStr) or bool(_URL_WITH_LOGIN.search(str(value)))
