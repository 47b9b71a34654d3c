"""The `type`s that users send, and which one each record has."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array, Mask
from kinflow_streams.chunk import Chunk
from kinflow_streams.decoding.columns import is_filled
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.errors import KinflowError
from kinflow_streams.kinds import Kind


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

_CODES = {name: code for code, name in enumerate(EVENT_TYPES)}
_NONE = len(_CODES)
_NAMES = pl.Enum(list(EVENT_TYPES))
TELLING_FIELDS = {"follow": ["follower"], "label": ["gender", "age", "birth_year"], "post": ["tags", "text"]}
UNKNOWN_TYPE = f"`type` is none of {', '.join(EVENT_TYPES)}"
_NO_TYPE = "there is no `type`, and no `follower`, `gender`, `age`, `tags` or `text` to tell it by"


class RecordTypes:
    """The type of each record. One that has none is rejected."""

    def __init__(self, chunk: Chunk, fields: Fields) -> None:
        self.is_inferred = np.zeros(fields.count, bool)
        if (fixed := chunk.fixed_type or chunk.mapping.type) and not chunk.is_translated:
            self._codes = np.full(fields.count, _CODES[fixed], np.uint8)
        else:
            self._codes = _codes_of(fields.column("type"))
            if not chunk.is_translated and (chunk.mapping.types or (self._codes == _NONE).any()):
                self._work_out(chunk, fields)
        self.present = {name: EVENT_TYPES[name] for name in self.counts(fields.is_good)}

    def are(self, *names: str) -> Mask:
        found = np.zeros(len(self._codes), bool)
        for name in self.present.keys() & names:
            found |= self._codes == _CODES[name]
        return found

    def kinds(self) -> Array:
        return np.array([type.kind for type in EVENT_TYPES.values()] + [0], np.int8).take(self._codes)

    def counts(self, where: Mask) -> dict[str, int]:
        counts = np.bincount(self._codes[where], minlength=_NONE).tolist()
        return {name: count for name, count in zip(EVENT_TYPES, counts, strict=False) if count}

    def _work_out(self, chunk: Chunk, fields: Fields) -> None:
        written = fields.word("type").str.to_lowercase()
        if own := chunk.mapping.own_types():
            written = written.replace(own)
        self._codes, self.is_inferred = _codes_of(written), ~is_filled(written)
        fields.reject((self._codes == _NONE) & ~self.is_inferred, UNKNOWN_TYPE)
        by_header = [name for name, telling in TELLING_FIELDS.items() if chunk.header.intersection(telling)]
        if len(by_header) == 1:
            self._codes[self.is_inferred] = _CODES[by_header[0]]
        for name, telling in reversed(TELLING_FIELDS.items()):
            for field in filter(fields.has, telling):
                self._codes[self.is_inferred & is_filled(fields.column(field))] = _CODES[name]
        fields.reject(self._codes == _NONE, _NO_TYPE)


def _codes_of(names: pl.Series) -> Array:
    codes = names.cast(_NAMES, strict=False).to_physical()
    return (codes.fill_null(_NONE) if codes.has_nulls() else codes).to_numpy().astype(np.uint8)


def check_event_type(name: str) -> str:
    if name not in EVENT_TYPES:
        raise KinflowError(f"There is no event type {name!r}. Choose from {', '.join(EVENT_TYPES)}.")
    return name
