"""Finds views and features by name."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import pyarrow as pa

from kinflow_features.serving.views import VIEWS, View, Views
from kinflow_features.stores.reader import Selection
from kinflow_streams.errors import KinflowError

_MOST_LISTED = 24


class UnknownViewError(KinflowError):
    pass


class UnknownFeatureError(KinflowError):
    pass


def view_named(name: str, views: Views = VIEWS) -> View:
    if name not in views:
        raise UnknownViewError(f"There is no view {name!r}. {suggestion(name, views)}")
    return views[name]


def select(view: View, features: Sequence[str] = ()) -> Selection:
    """These features, each once; or else all of the view's."""
    known = view.types
    for feature in features:
        if feature not in known:
            raise UnknownFeatureError(f"{view.name} has no feature {feature!r}. {suggestion(feature, known)}")
    return Selection(view, tuple(dict.fromkeys(features or known)))


def types_of(selection: Selection) -> list[pa.DataType]:
    types = selection.view.types
    return [types[feature] for feature in selection.features]


def suggestion(written: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name.

    >>> suggestion("folowers", ["followers", "posts"])
    'Did you mean followers?'
    """
    names = list(known)
    if close := get_close_matches(written[:100], names, 3):
        return f"Did you mean {' or '.join(close)}?"
    return f"Choose from {', '.join(names[:_MOST_LISTED])}{' and others' * (len(names) > _MOST_LISTED)}."
