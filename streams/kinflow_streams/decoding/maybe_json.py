"""Reads text that may well not be JSON."""

from typing import TypeVar

import msgspec

Value = TypeVar("Value")


def maybe_json(written: bytes | str, type: type[Value]) -> Value | None:
    """None unless it is JSON of that type.

    >>> maybe_json(b"7", int), maybe_json(b"7", str), maybe_json(b"[" * 10_000, list)
    (7, None, None)
    """
    try:
        return msgspec.json.decode(written, type=type)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
