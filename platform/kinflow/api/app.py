"""The routes, and how their failures are shown."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.routing import request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from kinflow.api import events, online_features
from kinflow.api.access import EVERY_VIEW, ForbiddenError, Tokens, require
from kinflow.api.group_commit import TooManyWaitingError
from kinflow.api.guard import ALLOWED_VIEWS, EVENTS_PATH, Guard
from kinflow.api.monitoring import monitoring_routes
from kinflow.api.served_home import ServedHome
from kinflow.api.tags import tag_routes
from kinflow.console.routes import console_routes
from kinflow.console.site import with_console_files
from kinflow.home import Home
from kinflow.posting import MAX_POST_BYTES, NotTakenError, TooLargeError, UnconfirmedError
from kinflow.settings.http import HttpSettings
from kinflow.status import status_of
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.errors import KinflowError

MAX_BODY_BYTES = 2**20
_LOOKUP_PATH = "/get-online-features"
_STATUSES = {
    ForbiddenError: 403,
    TooLargeError: 413,
    TooManyWaitingError: 429,
    NotTakenError: 503,
    StoreUnavailableError: 503,
    UnconfirmedError: 504,
}
_TOKEN_SCHEME = {"token": {"type": "http", "scheme": "bearer"}}


def create_app(home: Home, settings: HttpSettings) -> ASGIApp:
    served = ServedHome(home)
    app = FastAPI(
        title="kinflow",
        description="If the server has tokens, send one as `Authorization: Bearer TOKEN`.",
        version=version("kinflow"),
        docs_url=None,  # both of its pages load scripts from other sites
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    lookups = online_features.OnlineFeaturesRoute(served, settings.max_ids)
    app.post(_LOOKUP_PATH, openapi_extra=online_features.OPENAPI)(lookups.get_online_features)
    posts = events.EventsRoute(home, settings.commit_timeout_seconds)
    app.post(EVENTS_PATH, responses=events.RESPONSES, openapi_extra=events.OPENAPI)(posts.post_events)
    app.include_router(tag_routes(served))
    app.include_router(console_routes(served))
    app.include_router(monitoring_routes(home))

    @app.get("/status")
    def status(request: Request) -> dict[str, Any]:
        """As `kinflow status --json`. It needs a token for every view."""
        require(EVERY_VIEW, request.scope[ALLOWED_VIEWS])
        return status_of(home)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Whether the server is up. It needs no token, and does not depend on the store or the pipeline."""
        return {"status": "ok"}

    @app.exception_handler(KinflowError)
    async def explain(_: Request, error: KinflowError) -> JSONResponse:
        status = _STATUSES.get(type(error), 400)
        return JSONResponse({"detail": str(error)}, status, {"Retry-After": "1"} if status >= 429 else None)

    @app.exception_handler(RequestValidationError)
    async def reject(_: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer repeats the input, and fails if that is not valid JSON."""
        faults = [{part: fault[part] for part in ("type", "loc", "msg")} for fault in error.errors()[:10]]
        return JSONResponse({"detail": faults}, 422)

    describe = app.openapi

    def describe_with_tokens() -> dict[str, Any]:
        """The guard checks them, so FastAPI knows nothing of them."""
        description = describe()
        description["components"]["securitySchemes"], description["security"] = _TOKEN_SCHEME, [{"token": []}, {}]
        return description

    app.openapi = describe_with_tokens  # type: ignore[method-assign]

    # FastAPI describes the lookup route but does not run it: its layers take as long as a small lookup.
    bare_lookups = ExceptionMiddleware(request_response(lookups.get_online_features), app.exception_handlers)
    others = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
    by_route: dict[tuple[Any, Any], ASGIApp] = {
        ("POST", _LOOKUP_PATH): RequestBodyLimitMiddleware(bare_lookups, MAX_BODY_BYTES),
        ("POST", EVENTS_PATH): RequestBodyLimitMiddleware(app, MAX_POST_BYTES),
    }

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        await by_route.get((scope.get("method"), scope.get("path")), others)(scope, receive, send)

    return with_console_files(Guard(dispatch, Tokens(settings)))
