"""Finds the setting that a mistyped name was meant to be."""

import re
import sys
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel

_PREFIX = "KINFLOW_"


def setting_names(model: type[BaseModel]) -> Iterator[str]:
    """With dots, each section before its settings."""
    for name, field in model.model_fields.items():
        if field.repr:
            yield name
        within = f"{name}.NAME" if get_origin(field.annotation) is dict else name
        for section in _sections_in(field.annotation):
            yield from (f"{within}.{inner}" for inner in setting_names(section))


def nearest_setting(model: type[BaseModel], written: str) -> str | None:
    """By its spelling, or else by its last part: it may stand in the wrong section."""
    names, written = list(setting_names(model)), re.sub(r"\.\d+(?=\.)", "", written)
    elsewhere = [name for name in names if name.rpartition(".")[2] == written.rpartition(".")[2]]
    close = get_close_matches(written, names, 1, 0.85) or elsewhere or get_close_matches(written, names, 1, 0.7)
    return close[0] if close else None


def warn_of_mistyped_variables(model: type[BaseModel], variables: Iterable[str]) -> None:
    """It is no error, since Kubernetes and users' scripts set variables with our prefix. Sections check their own."""
    known = {name.upper().replace(".", "__") for name in setting_names(model)}
    for name in (variable.removeprefix(_PREFIX) for variable in variables if variable.startswith(_PREFIX)):
        meant = get_close_matches(name.removesuffix("_URL"), known, 1, 0.9)
        if meant and name.partition("__")[0] not in known:
            print(f"{_PREFIX}{name} is no setting, and is ignored. Did you mean {_PREFIX}{meant[0]}?", file=sys.stderr)


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _sections_in(inner)
