"""Who may read which views."""

import hashlib
import ipaddress
import re
from collections.abc import Set

from pydantic import SecretStr

from kinflow.settings.http import HttpSettings
from kinflow_features.serving.references import view_named
from kinflow_features.serving.views import VIEWS
from kinflow_streams.errors import KinflowError

EVERY_VIEW = frozenset(VIEWS)


class ForbiddenError(KinflowError):
    pass


class Tokens:
    """Only digests are kept, so the time that a comparison takes says nothing of a token."""

    def __init__(self, settings: HttpSettings) -> None:
        grants = [(settings.read_token, EVERY_VIEW)] if settings.read_token else []
        grants += [
            (each.token, frozenset(view_named(name).name for name in each.views)) for each in settings.view_tokens
        ]
        self._views = {_digest(_checked(token)): views for token, views in grants}
        if len(self._views) < len(grants):
            raise KinflowError("One token is in the `http` settings twice. List all of its views in one place.")
        self.are_required = bool(grants)

    def views_for(self, authorization: bytes) -> frozenset[str] | None:
        """None for a stranger."""
        if not self.are_required:
            return EVERY_VIEW
        scheme, _, token = authorization.partition(b" ")
        return self._views.get(_digest(token.strip())) if scheme.lower() == b"bearer" else None


def require(wanted: Set[str], allowed: Set[str]) -> None:
    if not wanted <= allowed:
        raise ForbiddenError(f"This token may not read {', '.join(sorted(wanted - allowed))}.")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _checked(token: SecretStr) -> bytes:
    if not re.fullmatch(r"[!-~]{16,512}", token.get_secret_value()):
        raise KinflowError(
            "A token in the `http` settings must be 16 to 512 ASCII characters, with no space. "
            "`openssl rand -hex 16` makes one."
        )
    return token.get_secret_value().encode()


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
