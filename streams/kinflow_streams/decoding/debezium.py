"""Debezium's change events as ours. A table's rows are follows, posts and so on, and a deleted row takes one back."""

from typing import Any

import msgspec

from kinflow_streams.decoding.json_faults import BadMessageError
from kinflow_streams.decoding.maybe_json import maybe_json
from kinflow_streams.decoding.paths import picker
from kinflow_streams.decoding.table_rows import FULL_IDENTITY, Row, TableRow
from kinflow_streams.kinds import Kind
from kinflow_streams.mapping import SourceMapping

_NOT_SENT = "__debezium_unavailable_value"  # PostgreSQL does not log a long value that an update left alone
_LABELS = ("gender", "age", "birth_year")


class _Source(msgspec.Struct):
    connector: str | None = None
    ts_ms: int | None = None
    ts_us: int | None = None


class _Change(msgspec.Struct):
    op: str | None = None
    before: Row | None = None
    after: Row | None = None
    source: _Source = msgspec.field(default_factory=_Source)
    ts_ms: int | None = None
    payload: "_Change | msgspec.UnsetType | None" = msgspec.UNSET  # where the message also holds its schema


class _Envelope(msgspec.Struct):
    payload: msgspec.Raw


def without_schema(message: bytes) -> bytes:
    return bytes(envelope.payload) if (envelope := maybe_json(message, _Envelope)) else message


class ChangeEvents:
    def __init__(self, mapping: SourceMapping) -> None:
        self._mapping, self._pick = mapping, picker(mapping.paths())
        self._decode = msgspec.json.Decoder(_Change | None).decode

    def __call__(self, message: bytes) -> list[Row]:
        change = self._decode(message or b"null")
        if change and change.payload is not msgspec.UNSET:
            change = change.payload
        if not change or change.op == "m":  # the tombstone that follows a delete, or a message in the database's log
            return []
        if change.op == "t":
            raise BadMessageError("a table was truncated, which does not say what rows it had: they still count")
        if change.op not in ("c", "r", "u", "d") or not (change.after or change.op == "d"):
            raise BadMessageError("not a Debezium change event: it needs `op` and `after`, so do not flatten it")
        at = change.source.ts_us or change.source.ts_ms or change.ts_ms
        if not at and change.op != "r":
            raise BadMessageError("a change needs its time, in `source.ts_ms`")
        # In place of an old value that it did not log, PostgreSQL's connector sends 0 for a column that cannot be null.
        old = TableRow(self._pick(change.before or {}), self._mapping, change.source.connector == "postgresql")
        if change.op == "d":
            return old.removal(at)
        new = TableRow(_with_unsent(self._pick(change.after or {}), old.fields), self._mapping)
        event = new.event(None if change.op == "r" else at)
        return [*(old.removal(at) if _is_replaced(old, new) else []), event]


def _with_unsent(new: Row, old: Row) -> Row:
    def is_unsent(value: Any) -> bool:
        return value in (_NOT_SENT, [_NOT_SENT])

    for name in ("text", "tags"):
        if is_unsent(new.get(name)):
            if not old.get(name) or is_unsent(old[name]):
                raise BadMessageError(f"an update lacks its unchanged `{name}`: {FULL_IDENTITY}")
            new[name] = old[name]
    return new


def _is_replaced(old: TableRow, new: TableRow) -> bool:
    """Whether the new row leaves something of the old one standing: it is another event, or a label was cleared."""
    if not old.identity():
        return False
    is_cleared = old.kind == Kind.GENDER and any(
        old.has(name) and not new.has(name) for name in (*_LABELS, *old.own_labels)
    )
    return is_cleared or old.identity() != new.identity()
