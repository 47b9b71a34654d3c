"""A database's row as an event, and as the event that takes it back."""

from typing import Any

from kinflow_streams.decoding.event_types import EVENT_TYPES, TELLING_FIELDS, UNKNOWN_TYPE
from kinflow_streams.decoding.json_faults import BadMessageError
from kinflow_streams.kinds import Kind
from kinflow_streams.mapping import OWN, SourceMapping

Row = dict[str, Any]
FULL_IDENTITY = "have the database log whole rows, as with ALTER TABLE ... REPLICA IDENTITY FULL"

_OPPOSITES = {
    "follow": "unfollow",
    "post": "delete_post",
    "like": "unlike",
    "comment": "delete_comment",
    "profile": "profile",  # with no text
    "label": "unlabel",
    "opt_out": "opt_in",
}
_IDENTITIES: dict[Kind | None, tuple[str, ...]] = {
    Kind.FOLLOW: ("follower", "followee"),
    Kind.POST: ("user", "post"),
    Kind.LIKE: ("user", "id"),
    Kind.COMMENT: ("user", "id"),
}
_NANOSECONDS = 10**17  # no smaller number is a time in those


class TableRow:
    def __init__(self, fields: Row, mapping: SourceMapping, zero_is_missing: bool = False) -> None:
        self.fields, self._missing = fields, (None, "", 0) if zero_is_missing else (None, "")
        self._type = mapping.type or self._own_type(mapping)
        self.kind = EVENT_TYPES[self._type].kind if self._type in EVENT_TYPES else None
        self.own_labels = [OWN + name for name in mapping.own.labels] if mapping.own else []
        self._ids = _IDENTITIES.get(self.kind, ("user",))

    def has(self, name: str) -> bool:
        return self.fields.get(name) not in self._missing

    def identity(self) -> list[Any] | None:
        """None if the row does not show all of it."""
        is_whole = self.kind is not None and all(map(self.has, self._ids))
        return [self.kind, *(self.fields[name] for name in self._ids)] if is_whole else None

    def event(self, changed_at: int | None) -> Row:
        """A snapshot's row has no time of change. A post keeps its own time, or each edit would make it a trend."""
        if self.kind is None:
            raise BadMessageError(UNKNOWN_TYPE if self._type else "the table needs a `type` in the `sources` setting")
        if self.kind != Kind.FOLLOW and (lacked := self._lacked(self._ids[1:])):
            raise BadMessageError(f"a row needs {lacked}, to be changed later: map its key in the `sources` setting")
        at = self._own_time() or changed_at if self.kind == Kind.POST else changed_at or self._own_time()
        return self.fields | {"type": self._type, "ts": at}

    def removal(self, changed_at: int | None) -> list[Row]:
        if self.kind is None:
            raise BadMessageError(UNKNOWN_TYPE if self._type else f"a delete lacks `type`: {FULL_IDENTITY}")
        if self._type not in _OPPOSITES:  # a record of an unfollow or an erasure was cleared away
            return []
        ids = ("follower", "id") if self.kind == Kind.FOLLOW and not self.has("followee") else self._ids
        if self._lacked(ids):
            raise BadMessageError(f"a delete lacks {self._lacked(self._ids)}: {FULL_IDENTITY}")
        event = {"type": _OPPOSITES[self._type]} | {name: self.fields[name] for name in ids}
        if self.kind == Kind.GENDER and not self.fields.keys() & TELLING_FIELDS["label"]:  # a table of own labels
            event |= {name: self.fields.get(name) for name in self.own_labels}
        # The post's own time may be the later one: MySQL's log has whole seconds.
        times = [self._own_time()] if self.kind == Kind.POST and self.has("ts") else []
        return [event | {"ts": at} for at in (*times, changed_at)]

    def _lacked(self, names: tuple[str, ...]) -> str:
        return " and ".join(f"`{name}`" for name in names if not self.has(name))

    def _own_time(self) -> Any:
        at = self.fields.get("ts") or None
        return at // 1000 if isinstance(at, int) and at >= _NANOSECONDS else at

    def _own_type(self, mapping: SourceMapping) -> str | None:
        if self.fields.get("type") in (None, ""):
            told = (name for name, telling in TELLING_FIELDS.items() if self.fields.keys() & telling)
            return None if "type" in self.fields else next(told, None)
        word = str(self.fields["type"]).strip().lower()
        return mapping.own_types().get(word, word)
