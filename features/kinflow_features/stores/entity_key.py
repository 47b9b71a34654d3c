"""Feast's entity key, in serialisation 3, for one join key: its name, then the id's type, length and bytes.

Under an INT64 join key, an id that is not the usual spelling of such a number (`007`, `alice`) is stored as text. The
type is part of the key, so it keeps a row of its own.
"""

import re
import struct
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

AS_TEXT, AS_NUMBER = struct.pack("<I", 2), struct.pack("<II", 4, 8)  # feast.ValueType's STRING; its INT64, and 8 bytes
_length, _number = struct.Struct("<I").pack, struct.Struct("<q")
_is_integer = re.compile(r"0|-?[1-9][0-9]{0,18}").fullmatch


class JoinKey(NamedTuple):
    name: str
    is_numeric: bool = False


def number_of(id: str) -> int | None:
    return number if _is_integer(id) and -(2**63) <= (number := int(id)) < 2**63 else None


@cache
def entity_key_prefix(key: JoinKey) -> bytes:
    return _length(1) + AS_TEXT + _length(len(key.name)) + key.name.encode()


def entity_keys(key: JoinKey, ids: Iterable[str]) -> list[bytes]:
    prefix = entity_key_prefix(key)
    if key.is_numeric:
        return [
            entity_keys(JoinKey(key.name), [id])[0]
            if (n := number_of(id)) is None
            else prefix + AS_NUMBER + _number.pack(n)
            for id in ids
        ]
    prefix += AS_TEXT
    return [prefix + _length(len(text := id.encode("utf-8", "surrogatepass"))) + text for id in ids]


def entity_ids(key: JoinKey, keys: Iterable[bytes]) -> list[str]:
    """What is not a key of this form is left out."""
    prefix, ids = entity_key_prefix(key), []
    text, number, start = prefix + AS_TEXT, prefix + AS_NUMBER, len(prefix) + 8
    for found in keys:
        if len(found) >= start and found.startswith(text + _length(len(found) - start)):
            ids.append(found[start:].decode("utf-8", "replace"))
        elif key.is_numeric and len(found) == start + 8 and found.startswith(number):
            ids.append(str(_number.unpack_from(found, start)[0]))
    return ids
