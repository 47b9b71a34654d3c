"""Feast's entity key, in serialisation 3, for one join key of type string: a prefix, the id's length, the id."""

import struct
from functools import cache

_STRING_TYPE = 2  # feast.ValueType.STRING


@cache
def entity_key_prefix(entity: str) -> bytes:
    return struct.pack("<III", 1, _STRING_TYPE, len(entity)) + entity.encode() + struct.pack("<I", _STRING_TYPE)


def entity_key(entity: str, id: str) -> bytes:
    text = id.encode(errors="surrogateescape")
    return entity_key_prefix(entity) + len(text).to_bytes(4, "little") + text


def entity_id(entity: str, key: bytes) -> str:
    return key[len(entity_key_prefix(entity)) + 4 :].decode(errors="surrogateescape")
