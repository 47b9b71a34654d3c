"""Schemas as a Confluent registry holds them, and how a message names its own."""

from collections.abc import Iterable

import msgspec

HEADER_BYTES = 5  # a zero, then the schema's id


class Schema(msgspec.Struct, frozen=True):
    type: str  # AVRO, JSON or PROTOBUF
    texts: tuple[str, ...]  # those that it refers to, then its own


Schemas = dict[int, Schema | None]  # None where the registry has no such id


def schema_id(message: bytes) -> int | None:
    return int.from_bytes(message[1:HEADER_BYTES]) if len(message) >= HEADER_BYTES and not message[0] else None


def schema_ids(messages: Iterable[bytes]) -> set[int]:
    return {id for id in map(schema_id, {message[:HEADER_BYTES] for message in messages}) if id is not None}
