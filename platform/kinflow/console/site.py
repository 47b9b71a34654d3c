"""The console's static files. They hold no data, so they need no token."""

from pathlib import Path

from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

_FOLDER = Path(__file__).with_name("static")
_NAMES = {f"/console/{name}": name for name in ("plotly.min.js", *(path.name for path in _FOLDER.iterdir()))}
_NAMES["/console/"] = "index.html"
_SHORTCUTS = ("/", "/console")

_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"  # Plotly adds one, and gives it rules by script
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def with_console_files(api: ASGIApp) -> ASGIApp:
    files, paths = StaticFiles(directory=_FOLDER, packages=[("plotly", "package_data")]), {*_NAMES, *_SHORTCUTS}

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in paths or scope.get("method") not in ("GET", "HEAD"):
            await api(scope, receive, send)
        elif scope["path"] in _SHORTCUTS:
            await RedirectResponse("console/")(scope, receive, send)  # relative, so a proxy may add a prefix
        else:
            response = await files.get_response(_NAMES[scope["path"]], scope)
            response.headers.update(_HEADERS)
            await response(scope, receive, send)

    return dispatch
