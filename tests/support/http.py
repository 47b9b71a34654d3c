"""HTTP servers in a thread, and a plain client for them."""

import http.client
import json
import socket
import threading
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import uvicorn

from support.servers import wait_until


class Answer(NamedTuple):
    status: int
    body: Any


def call(url, path, body=None, **headers):
    """A POST if there is a body. Anything but a dict is sent as it is."""
    with _response(url, path, body, headers) as response:
        is_json = response.getheader("Content-Type") == "application/json"
        return Answer(response.status, json.loads(response.read()) if is_json else response.read())


def retry_after(url, path, body):
    with _response(url, path, body, {}) as response:
        return response.status, response.getheader("Retry-After")


@contextmanager
def _response(url, path, body, headers):
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): v for name, v in headers.items()}
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        sent = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, sent, headers)
        yield connection.getresponse()


def look_up(url, features=("user_graph:followers",), ids=("7",), **headers):
    return call(url, "/get-online-features", {"features": features, "entities": {"user_id": ids}}, **headers)


@contextmanager
def in_thread(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
