"""The server as a child of `kinflow run`: `python -m kinflow.api.child HOME DESCRIPTOR`.

Its standard input brings its settings, and ends when the parent does, however that dies.
"""

import os
import socket
import sys
import threading
from pathlib import Path

from kinflow.home import Home
from kinflow.logs import log_to_file
from kinflow.settings.http import HttpSettings


def _exit_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def main() -> None:
    home, listener = Home(Path(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))
    if not (settings := sys.stdin.buffer.readline()):
        return
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    log_to_file(home.log)
    from kinflow.api.server import serve  # after the watch has begun: it takes a second

    serve(home, HttpSettings.model_validate_json(settings), listener)


if __name__ == "__main__":
    main()
