"""A home's views are the built-in ones and its owner's. The pipeline describes the latter for those who only read."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import msgspec

from kinflow_features.serving.views import COUNT, SCORE, TEXT, TIME, VECTOR, VIEWS, Feature, View, Views
from kinflow_streams import durable

_TYPES = {"count": COUNT, "score": SCORE, "text": TEXT, "time": TIME, "vector": VECTOR}
_TYPE_NAMES = {type: name for name, type in _TYPES.items()}


class _Described(msgspec.Struct):
    name: str
    entity: str
    features: list[tuple[str, str, str]]


def with_own(own: Iterable[View]) -> Views:
    return Views(VIEWS | {view.name: view for view in own})


def own_among(views: Views) -> list[View]:
    return [view for view in views.values() if view.name not in VIEWS]


def views_of(repository: Path) -> Views:
    """As of the pipeline's last start. It is the same object until they change."""
    try:
        found = (file := _file_in(repository)).stat()
    except (FileNotFoundError, NotADirectoryError):
        return VIEWS
    return _read(file, found.st_ino, found.st_mtime_ns)


def describe(repository: Path, views: Views) -> None:
    described = [
        _Described(view.name, view.entity, [(f.name, _TYPE_NAMES[f.type], f.meaning) for f in view.features])
        for view in own_among(views)
    ]
    if described:
        durable.overwrite(_file_in(repository), msgspec.json.encode(described))
    else:
        _file_in(repository).unlink(missing_ok=True)


@lru_cache(16)  # joining paths would be a good part of a small lookup
def _file_in(repository: Path) -> Path:
    return repository / "own_views.json"


@lru_cache(16)
def _read(file: Path, *version: int) -> Views:
    return with_own(
        View(view.name, view.entity, tuple(Feature(name, _TYPES[type], text) for name, type, text in view.features))
        for view in msgspec.json.decode(file.read_bytes(), type=list[_Described])
    )
