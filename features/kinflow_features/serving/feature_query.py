"""A request in Feast's terms: references such as `user_graph:followers`, and ids by entity."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sized
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import pyarrow as pa

from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.references import select, types_of, view_named
from kinflow_features.serving.views import VIEWS, Views
from kinflow_features.stores.reader import Selection, Stored
from kinflow_streams.errors import KinflowError

_ENTITIES = {view.entity for view in VIEWS.values()}


class BadRequestError(KinflowError):
    pass


class NameCollisionError(KinflowError):
    pass


class Part(NamedTuple):
    """What is wanted of one view."""

    selection: Selection
    names: list[str]  # in the answer
    types: list[pa.DataType]


class FeatureQuery:
    """As in Feast, the answer groups features by view, in the order in which the views were first named.

    >>> query = FeatureQuery(["user_graph:followers", "user_activity:posts", "user_graph:followees"], full_names=False)
    >>> query.names
    ['followers', 'followees', 'posts']
    >>> query.ids({"user_id": ["007", 7]})
    {'user_id': ['007', '7']}
    """

    def __init__(self, references: Iterable[str], full_names: bool, views: Views = VIEWS) -> None:
        wanted: dict[str, list[str]] = defaultdict(list)
        for reference in references:
            name, colon, feature = reference.partition(":")
            wanted[name] += select(view_named(name, views), [feature] if colon else ()).features
        if not wanted:
            raise BadRequestError("No features were asked for. Name some, such as user_graph:followers.")
        self.parts: list[Part] = []
        self._by_entity: dict[str, list[Selection]] = defaultdict(list)
        for name, features in wanted.items():
            selection = Selection(view_named(name, views), tuple(features))
            names = [f"{name}__{feature}" if full_names else feature for feature in features]
            self.parts.append(Part(selection, names, types_of(selection)))
            self._by_entity[selection.view.entity].append(selection)
        self.names = [name for part in self.parts for name in part.names]
        self.views = frozenset(wanted)
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            remedy = "Ask for each once" + ("" if full_names else ", or set full_feature_names")
            raise NameCollisionError(f"More than one feature is named {', '.join(twice)}. {remedy}.")

    def ids(self, entities: Mapping[str, Any]) -> dict[str, list[str]]:
        """As text. As in Feast, names that are no entity's are left out."""
        for entity in self._by_entity:
            if entity not in entities:
                raise BadRequestError(f"These features need ids for the entity {entity}, and none were given.")
        ids = {entity: _texts(entity, given) for entity, given in entities.items() if entity in _ENTITIES}
        if len(entities) > 1 and len(_lengths({**entities, **ids})) > 1:
            raise BadRequestError("The entities have different numbers of ids. Give each of them one for every row.")
        return ids

    def read(self, lookup: Lookup, ids: Mapping[str, list[str]], stamped: bool) -> list[Stored]:
        """For each of `parts`."""
        found = {name: iter(lookup.stored(some, ids[name], stamped)) for name, some in self._by_entity.items()}
        return [next(found[part.selection.view.entity]) for part in self.parts]


feature_query = lru_cache(1024)(FeatureQuery)


def _lengths(entities: Mapping[str, Any]) -> set[int]:
    return {len(ids) for ids in entities.values() if isinstance(ids, Sized)}


def _texts(entity: str, given: Any) -> list[str]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise BadRequestError(f"The ids for {entity} must be a list, even if there is only one.")
    ids = given.to_pylist() if isinstance(given, pa.Array | pa.ChunkedArray) else list(given)
    kinds = set(map(type, ids))
    if kinds <= {str}:
        return ids
    if not all(issubclass(kind, str | Real) for kind in kinds):
        raise BadRequestError(f"Each id for {entity} must be text or a number. Leave out nulls and anything else.")
    return list(map(str, ids))
