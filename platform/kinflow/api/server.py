"""Runs the API under uvicorn."""

import gc
import socket

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.settings.http import HttpSettings

_MAX_HEAD_BYTES = 2**16


class _LimitedHeads(HttpToolsProtocol):
    """uvicorn's fast parser would keep a URL or headers of any length in memory."""

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers may take {_MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)


def serve(home: Home, settings: HttpSettings, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C."""
    config = uvicorn.Config(
        create_app(home, settings),
        http=_LimitedHeads,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # URLs hold users' ids
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than load balancers keep theirs
        timeout_graceful_shutdown=5,
    )
    gc.freeze()  # a full collection over all that was imported would hold a request up for tens of milliseconds
    uvicorn.Server(config).run([listener])
