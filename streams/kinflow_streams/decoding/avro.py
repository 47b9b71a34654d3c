"""Rewrites Avro as JSON, which mappings, erasure and people can all read."""

import io
from functools import lru_cache
from typing import Any

import fastavro
import msgspec
from fastavro.types import Schema as ParsedSchema

from kinflow_streams.decoding.json_faults import BadMessageError
from kinflow_streams.schemas import HEADER_BYTES, Schema, Schemas, schema_id

as_json = msgspec.json.Encoder(enc_hook=str).encode


def unframed(message: bytes, schemas: Schemas) -> bytes:
    """A message that names no schema is taken to be JSON already, as a dead letter's record is."""
    if (id := schema_id(message)) is None:
        return message
    if id not in schemas:
        raise BadMessageError("it is Avro, and needs the `schema_registry.url` setting")
    if not (schema := schemas[id]):
        raise BadMessageError("the registry has no schema with its id: check the `schema_registry.url` setting")
    if schema.type == "JSON":
        return message[HEADER_BYTES:]
    if not (parsed := _parsed(schema)):
        raise BadMessageError("its schema is neither valid Avro nor a JSON schema")
    body = io.BytesIO(message[HEADER_BYTES:])
    try:
        record = as_json(fastavro.schemaless_reader(body, parsed))
    except Exception as error:  # wrong bytes fail in many ways
        raise BadMessageError(f"it does not fit its Avro schema ({type(error).__name__})") from None
    if body.read(1):
        raise BadMessageError("it does not fit its Avro schema (bytes are left over)")
    return record


@lru_cache(maxsize=1024)
def _parsed(schema: Schema) -> ParsedSchema | None:
    named: dict[str, Any] = {}
    try:
        return [fastavro.parse_schema(msgspec.json.decode(text), named) for text in schema.texts][-1]
    except Exception:
        return None
