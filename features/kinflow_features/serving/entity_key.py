"""Feast's entity key, in serialisation 3, for one join key of type string: a prefix, the id's length, the id."""

import struct
from collections.abc import Iterable
from functools import cache

_STRING_TYPE = 2  # feast.ValueType.STRING
_length = struct.Struct("<I").pack


@cache
def entity_key_prefix(entity: str) -> bytes:
    return struct.pack("<III", 1, _STRING_TYPE, len(entity)) + entity.encode() + struct.pack("<I", _STRING_TYPE)


def entity_keys(entity: str, ids: Iterable[str]) -> list[bytes]:
    prefix = entity_key_prefix(entity)
    return [prefix + _length(len(text := id.encode("utf-8", "surrogatepass"))) + text for id in ids]


def entity_ids(entity: str, keys: Iterable[bytes]) -> list[str]:
    """What is not a key of this form is left out."""
    start = len(entity_key_prefix(entity)) + 4
    whole = (key for key in keys if len(key) >= start and key[start - 4 : start] == _length(len(key) - start))
    return [key[start:].decode("utf-8", "replace") for key in whole]
