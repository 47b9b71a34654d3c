"""Turns away web pages and strangers before a request's body is read."""

import re
from functools import lru_cache

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kinflow.api.access import Tokens, is_loopback

ALLOWED_VIEWS = "kinflow.allowed_views"  # where routes find them in the request's scope
EVENTS_PATH = "/events"
_OPEN_PATHS = ("/health", "/live")


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        # A page can point its own name at 127.0.0.1. With tokens that gains it nothing, and proxies keep their names.
        if not self._tokens.are_required and not _names_loopback(host):
            return _refuse(403, "Use localhost or 127.0.0.1 as the host. Other names need `http.read_token`.")
        is_foreign = origin is not None and origin.partition(b"://")[2] != host
        # Images and scripts are fetched with no Origin.
        if is_foreign or headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
            return _refuse(403, "Web pages of other origins may not use this server.")
        path, grant = scope["path"], self._tokens.grant_for(headers.get(b"authorization", b""))
        scope[ALLOWED_VIEWS] = grant.views if grant else frozenset()
        if path in _OPEN_PATHS:
            return None
        if grant is None:
            message = "Send a valid token, as the header `Authorization: Bearer TOKEN`."
            return _refuse(401, message, {"WWW-Authenticate": "Bearer"})
        if path == EVENTS_PATH:
            return None if grant.may_write else _refuse(403, "This token only reads. Use `http.write_token`.")
        if not grant.views and path != "/openapi.json":
            return _refuse(403, "This token only writes. Use `http.read_token`.")
        return None


@lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    parts = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::\d+)?", host.decode("latin-1"))
    return parts is not None and is_loopback(parts[1] or parts[2])


def _refuse(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": message}, status, headers)
