"""Serves HTTP beside the pipeline, from a process with a GIL of its own."""

import json
import logging
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import SecretStr

from kinflow.api.listening import CannotListenError, listen, url_of
from kinflow.console import console_url
from kinflow.home import Home
from kinflow.inbox import Inbox
from kinflow.settings.http import HttpSettings

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0


@contextmanager
def serving_http(home: Home, settings: HttpSettings) -> Iterator[str | None]:
    """Gives the server's URL at once, or None if there is no server. Only unsafe or invalid settings raise."""
    if not settings.enabled or not (listener := _listen_if_possible(settings)):
        yield None
        return
    stop = threading.Event()
    keeper = threading.Thread(target=_keep_up, args=(home, settings, listener, stop), name="http", daemon=True)
    with listener:
        keeper.start()
        log.info("Serving HTTP at %s. The console is at %s", url_of(listener), console_url(url_of(listener)))
        try:
            yield url_of(listener)
        finally:
            stop.set()
            keeper.join()


def _listen_if_possible(settings: HttpSettings) -> socket.socket | None:
    try:
        return listen(settings)
    except CannotListenError as error:
        if "port" in settings.model_fields_set:
            log.warning("%s Going on without HTTP.", error)
            return None
    log.info("Port %d is not available, so HTTP takes a free one. Set `http.port` to choose.", settings.port)
    return _listen_if_possible(HttpSettings(**{**dict(settings), "port": 0}))


def _keep_up(home: Home, settings: HttpSettings, listener: socket.socket, stop: threading.Event) -> None:
    """The port stays open here, so connections wait while a server starts or is replaced."""
    command = [sys.executable, "-P", "-m", "kinflow.api.child", str(home.folder), str(listener.fileno())]
    with_secrets = json.dumps(settings.model_dump(), default=SecretStr.get_secret_value).encode()
    pause = _CHECK_SECONDS
    while not stop.is_set():
        # In a session of its own, so that Ctrl-C reaches the parent alone.
        with subprocess.Popen(
            command,
            0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        ) as child:
            assert child.stdin
            with suppress(BrokenPipeError):
                child.stdin.write(with_secrets + b"\n")
            while child.poll() is None and not stop.wait(_CHECK_SECONDS):
                pass
            child.kill()
        Inbox(home.inbox).sweep()
        if not stop.is_set():
            log.warning("The HTTP server ended with status %d. Starting another.", child.returncode)
            stop.wait(pause)
            pause = min(2 * pause, 30)
