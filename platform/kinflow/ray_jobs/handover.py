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

# Only addresses are searched for a login: other text, such as a value that a counter looks for, may hold anything.
_ADDRESS = re.compile(r"--kafka|--jetstream|url|.*__(URL|SERVERS)")
_LOGIN = re.compile(r"@|[?&,][\w-]*(password|token|secret|key)[\w-]*=", re.IGNORECASE)
_ONLY_NAMES_SERVERS = re.compile(r"none|[\w+]+://(?!:)[\w.:,/\[\]-]+")


def entrypoint(arguments: Sequence[str]) -> str:
    if any(_is_secret(*argument.split("=", 1)) for argument in arguments if "=" in argument):
        raise KinflowError("A job's command line cannot hold a password. Set it in the cluster's environment instead.")
    return shlex.join(["exec", "kinflow", *arguments])  # so that a signal ends no shell before the command has


def environment(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """The settings that were given, as variables; and the names of those that are left out as secret."""
    sent, withheld = {}, []
    for name, value in _given(settings, "KINFLOW_"):
        if name == "KINFLOW_REDIS" and value and _ONLY_NAMES_SERVERS.fullmatch(value.get_secret_value()):
            value = value.get_secret_value()
        if _is_secret(name, value):
            withheld.append(name)
        elif value is not None:
            plain = to_jsonable_python(value.absolute() if isinstance(value, Path) else value)
            # Ray would expand `$NAME` and `${NAME}` from the head's environment.
            sent[name] = plain if isinstance(plain, str) else json.dumps(plain).replace("$", "\\u0024")
    return sent, withheld


def _given(section: BaseModel, prefix: str) -> Iterator[tuple[str, Any]]:
    values = section.model_dump(exclude_unset=True)
    for name, value in values.items():
        if isinstance(inner := getattr(section, name), BaseModel):
            yield from _given(inner, f"{prefix}{name.upper()}__")
        else:
            yield f"{prefix}{name.upper()}", value


def _is_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_is_secret(*inner) for inner in value.items())
    if isinstance(value, list):
        return any(_is_secret("", each) for each in value)
    return isinstance(value, SecretStr) or bool(_ADDRESS.fullmatch(name) and _LOGIN.search(str(value)))
