"""Opens the server's port, if that is safe."""

import socket

from kinflow.api.access import Tokens, is_loopback
from kinflow.settings.http import HttpSettings
from kinflow_streams.errors import KinflowError


class CannotListenError(KinflowError):
    pass


def listen(settings: HttpSettings) -> socket.socket:
    host, port = settings.host, settings.port
    if not Tokens(settings).are_required and not is_loopback(host):
        raise KinflowError(
            f"Other machines could read and write everything at {host!r}. "
            "Set KINFLOW_HTTP__READ_TOKEN or KINFLOW_HTTP__WRITE_TOKEN, or use 127.0.0.1."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise CannotListenError(f"Cannot listen on {host} port {port}: {error}. Choose another host or port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
