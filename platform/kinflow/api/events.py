"""`POST /events`."""

import asyncio
import codecs
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from fastapi import Header, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from kinflow.api.group_commit import GroupCommit
from kinflow.home import Home
from kinflow.posting import MAX_POST_BYTES, MAX_POST_EVENTS, post_of, require_pipeline
from kinflow_streams.errors import KinflowError
from kinflow_streams.mapping import FIELDS
from kinflow_streams.sources.posted_batch import Outcome

_UPLOAD_SECONDS = 60  # a stalled body would keep its room for ever
_NOT_JSON = (msgspec.DecodeError, UnicodeError, RecursionError)

_EVENT = {"type": "object", "description": f"An event, with some of the fields {', '.join(FIELDS)}."}
_BODIES = {
    "application/json": {
        "schema": {"oneOf": [_EVENT, {"type": "array", "items": _EVENT, "maxItems": MAX_POST_EVENTS}]},
        "example": {"type": "follow", "follower": "ann", "followee": "bob"},
    },
    "application/x-ndjson": {"schema": {"type": "string"}},
}
_SCHEMAS = msgspec.json.schema_components([Outcome])[1]
_SCHEMAS["Outcome"]["properties"]["rejects"]["items"] = _SCHEMAS["Reject"]
_OUTCOME = {"application/json": {"schema": _SCHEMAS["Outcome"]}}
OPENAPI = {"requestBody": {"required": True, "content": _BODIES}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The accepted events are in the journal.", "content": _OUTCOME},
    400: {"description": "The body is not JSON. Nothing was taken."},
    413: {"description": "The request is too large. Nothing was taken."},
    422: {"description": "Every event was rejected.", "content": _OUTCOME},
    429: {"description": "Too many events are waiting. Nothing was taken."},
    503: {"description": "No pipeline is taking events. Nothing was taken."},
    504: {"description": "The pipeline did not confirm. Retry with the same Idempotency-Key."},
}


class EventsRoute:
    def __init__(self, home: Home, patience_seconds: float) -> None:
        self._home, self._commits = home, GroupCommit(home, patience_seconds)

    async def post_events(self, request: Request, idempotency_key: Annotated[str | None, Header()] = None) -> Response:
        """Add an event, an array of them, or one on each line. A retry with the same key and events counts once."""
        with self._commits.room_for(min(int(request.headers.get("content-length", MAX_POST_BYTES)), MAX_POST_BYTES)):
            post = post_of(_messages(await _body(request)), idempotency_key)
            require_pipeline(self._home)
            outcome = await self._commits.journal(post) if post.messages else Outcome(0)
        status = 422 if outcome.rejected and not outcome.accepted else 200
        return Response(msgspec.json.encode(outcome), status, media_type="application/json")


async def _body(request: Request) -> bytes:
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            return (await request.body()).removeprefix(codecs.BOM_UTF8).strip()
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {_UPLOAD_SECONDS} s. Nothing was taken.") from None


def _messages(body: bytes) -> list[bytes]:
    """The content type is not trusted: JSON lines go by many, and curl sends that of a form."""
    if _is_object(body):
        return [body]
    if body.startswith(b"["):
        with suppress(*_NOT_JSON):
            return list(map(bytes, msgspec.json.decode(body, type=list[msgspec.Raw])[: MAX_POST_EVENTS + 1]))
    else:
        lines = list(filter(None, map(bytes.strip, body.split(b"\n"))))
        if any(map(_is_object, lines[:1000])):
            return lines
    raise KinflowError("The body is not a JSON object, an array, or JSON lines. Send one of those, uncompressed.")


def _is_object(text: bytes) -> bool:
    with suppress(*_NOT_JSON):
        return text.startswith(b"{") and bool(msgspec.json.decode(text, type=msgspec.Raw))
    return False
