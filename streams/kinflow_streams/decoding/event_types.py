"""The `type`s that users send, and which one each record has."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array, Mask
from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.columns import is_filled
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.errors import UnknownEventTypeError
from kinflow_streams.kinds import Kind
from kinflow_streams.mapping import OwnNames


class EventType(NamedTuple):
    kind: Kind
    live: bool
    ids: Mapping[str, str]  # the field that fills each of the event's id columns; `?` marks an optional one


_USER = {"user": "user"}
_REACTION = {"user": "user", "other": "author", "id": "id?", "post": "post?"}
EVENT_TYPES = {
    "follow": EventType(Kind.FOLLOW, True, {"user": "follower", "other": "followee", "id": "id?"}),
    "unfollow": EventType(Kind.FOLLOW, False, {"user": "follower", "other": "followee?", "id": "id?"}),
    "post": EventType(Kind.POST, True, _USER | {"id": "post?"}),
    "delete_post": EventType(Kind.POST, False, _USER | {"id": "post"}),
    "like": EventType(Kind.LIKE, True, _REACTION),
    "unlike": EventType(Kind.LIKE, False, _USER | {"id": "id"}),
    "comment": EventType(Kind.COMMENT, True, _REACTION),
    "delete_comment": EventType(Kind.COMMENT, False, _USER | {"id": "id"}),
    "profile": EventType(Kind.PROFILE, True, _USER),
    "label": EventType(Kind.GENDER, True, _USER),
    "unlabel": EventType(Kind.GENDER, False, _USER),
    "opt_out": EventType(Kind.OPT_OUT, True, _USER),
    "opt_in": EventType(Kind.OPT_OUT, False, _USER),
    "erase": EventType(Kind.ERASE, True, _USER),
}

UNDO = "undo_"  # before the name of a type that the settings add
_OWN_TYPES = {
    "": EventType(Kind.OWN_EVENT, True, _REACTION | {"other": "author?"}),
    UNDO: EventType(Kind.OWN_EVENT, False, _USER | {"id": "id"}),
}
_NONE = 255
TELLING_FIELDS = {"follow": ["follower"], "label": ["gender", "age", "birth_year"], "post": ["tags", "text"]}
UNKNOWN_TYPE = f"`type` is none of {', '.join(EVENT_TYPES)}"
_NO_TYPE = "there is no `type`, and no `follower`, `gender`, `age`, `tags` or `text` to tell it by"


@cache
def _known(own: tuple[str, ...]) -> tuple[dict[str, EventType], dict[str, int], pl.Enum]:
    """Every type, its code, and the names in that order."""
    types = EVENT_TYPES | {before + name: type for name in own for before, type in _OWN_TYPES.items()}
    return types, {name: code for code, name in enumerate(types)}, pl.Enum(list(types))


class RecordTypes:
    """The type of each record. One that has none is rejected."""

    def __init__(self, chunk: Chunk, fields: Fields) -> None:
        self.own = chunk.mapping.own or OwnNames()
        self._types, self._code_of, self._names = _known(self.own.events)
        self.is_inferred = np.zeros(fields.count, bool)
        if (fixed := chunk.fixed_type or chunk.mapping.type) and not chunk.is_translated:
            self._codes = np.full(fields.count, self._code_of[fixed], np.uint8)
        else:
            self._codes = self._codes_of(fields.column("type"))
            if not chunk.is_translated and (chunk.mapping.types or (self._codes == _NONE).any()):
                self._work_out(chunk, fields)
        self.present = {name: self._types[name] for name in self.counts(fields.is_good)}

    def are(self, *names: str) -> Mask:
        found = np.zeros(len(self._codes), bool)
        for name in self.present.keys() & names:
            found |= self._codes == self._code_of[name]
        return found

    def kinds(self) -> Array:
        return np.array([type.kind for type in self._types.values()] + [0], np.int8).take(self._codes, mode="clip")

    def own_names(self) -> pl.Series:
        """For a record of a type that the settings add, or its undoing, that type."""
        names = [None] * len(EVENT_TYPES) + [name for name in self.own.events for _ in _OWN_TYPES] + [None]
        return pl.Series("type", names, pl.String).gather(np.minimum(self._codes, len(names) - 1))

    def counts(self, where: Mask) -> dict[str, int]:
        counts = np.bincount(self._codes[where], minlength=len(self._types)).tolist()
        return {name: count for name, count in zip(self._types, counts, strict=False) if count}

    def _work_out(self, chunk: Chunk, fields: Fields) -> None:
        written = fields.word("type").str.to_lowercase()
        if own := chunk.mapping.own_types():
            written = written.replace(own)
        self._codes, self.is_inferred = self._codes_of(written), ~is_filled(written)
        fields.reject((self._codes == _NONE) & ~self.is_inferred, UNKNOWN_TYPE)
        by_header = [name for name, telling in TELLING_FIELDS.items() if chunk.header.intersection(telling)]
        if len(by_header) == 1:
            self._codes[self.is_inferred] = self._code_of[by_header[0]]
        for name, telling in reversed(TELLING_FIELDS.items()):
            for field in filter(fields.has, telling):
                self._codes[self.is_inferred & is_filled(fields.column(field))] = self._code_of[name]
        fields.reject(self._codes == _NONE, _NO_TYPE)

    def _codes_of(self, names: pl.Series) -> Array:
        codes = names.cast(self._names, strict=False).to_physical()
        return (codes.fill_null(_NONE) if codes.has_nulls() else codes).to_numpy().astype(np.uint8)


def check_event_type(name: str, own: Sequence[str] = ()) -> str:
    if name not in (known := _known(tuple(own))[0]):
        raise UnknownEventTypeError(f"There is no event type {name!r}. Choose from {', '.join(known)}.")
    return name
