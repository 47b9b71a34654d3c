"""Who may read which views, and who may write."""

import hashlib
import ipaddress
import re
from collections.abc import Set
from typing import NamedTuple

from pydantic import SecretStr

from kinflow.settings.http import HttpSettings
from kinflow_features.serving.references import view_named
from kinflow_features.serving.views import VIEWS
from kinflow_streams.errors import KinflowError

EVERY_VIEW = frozenset(VIEWS)
_ANY = "*"  # the home's own views too, also those that are added later


class ForbiddenError(KinflowError):
    pass


class Grant(NamedTuple):
    views: frozenset[str] = frozenset()
    may_write: bool = False


class Tokens:
    """Only digests are kept, so the time that a comparison takes says nothing of a token."""

    def __init__(self, settings: HttpSettings) -> None:
        given = [(settings.read_token, Grant(EVERY_VIEW | {_ANY})), (settings.write_token, Grant(may_write=True))]
        given += [
            (
                each.token,
                Grant(frozenset(name if name in settings.own_views else view_named(name).name for name in each.views)),
            )
            for each in settings.view_tokens
        ]
        grants = [(_digest(_checked(token)), grant) for token, grant in given if token is not None]
        self._grants = dict(grants)
        if len(self._grants) < len(grants):
            raise KinflowError("One token is in the `http` settings twice. Give each use a token of its own.")
        self.are_required = bool(grants)

    def grant_for(self, authorization: bytes) -> Grant | None:
        """None for a stranger. Once there is any token, nothing is allowed without the right one."""
        if not self.are_required:
            return _EVERYTHING
        scheme, _, token = authorization.partition(b" ")
        return self._grants.get(_digest(token.strip())) if scheme.lower() == b"bearer" else None


_EVERYTHING = Grant(EVERY_VIEW | {_ANY}, may_write=True)


def may_read(wanted: Set[str], allowed: Set[str]) -> bool:
    return _ANY in allowed or wanted <= allowed


def require(wanted: Set[str], allowed: Set[str]) -> None:
    if not may_read(wanted, allowed):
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
