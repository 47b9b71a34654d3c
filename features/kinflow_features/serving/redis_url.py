"""A Redis URL as Feast spells it. The password stays out of Feast's files: it reads it from the environment."""

import json
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from redis.connection import parse_url

from kinflow_streams.errors import KinflowError

NO_REDIS = "none"
_PASSWORD_VARIABLE = "KINFLOW_REDIS_PASSWORD"


def connection_string(url: str) -> str:
    parts = _parse(url)
    options = [f"{parts['host']}:{parts.get('port', 6379)}", f"db={parts.get('db', 0)}"]
    options += ["ssl=true"] * url.startswith("rediss://")
    options += [f"{name}={json.dumps(value)}" for name, value in parts.items() if name.startswith(("username", "ssl_"))]
    if export_password(url):
        options.append(f'password="${{{_PASSWORD_VARIABLE}}}"')
    return ",".join(options)


def url_of(connection_string: str) -> str:
    """The reverse of `connection_string`."""
    address, *rest = connection_string.split(",")
    options = {name: json.loads(value) for name, value in (option.split("=", 1) for option in rest)}
    if "password" in options:
        if _PASSWORD_VARIABLE not in os.environ:
            raise KinflowError(f"This home's Redis needs a password. Set KINFLOW_REDIS or {_PASSWORD_VARIABLE}.")
        options["password"] = os.environ[_PASSWORD_VARIABLE]
    return f"{'rediss' if options.pop('ssl', False) else 'redis'}://{address}?{urlencode(options)}"


def export_password(url: str) -> bool:
    """Put the URL's password, if it has one, where Feast in this process will find it."""
    password = url != NO_REDIS and _parse(url).get("password")
    if not password:
        return False
    # Feast pastes the variable into its YAML, splits that at commas, and reads each value as JSON.
    if re.search(r"""[,'"\\\s]""", password):
        raise KinflowError("Feast cannot read a Redis password with a comma, quote, backslash or space. Change it.")
    os.environ[_PASSWORD_VARIABLE] = password
    return True


def _parse(url: str) -> dict[str, Any]:
    with suppress(ValueError):
        parts: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        if ":" not in parts.get("host", ":"):
            return parts
    raise KinflowError("The `redis` setting must look like redis://HOST:PORT/DB, with a name or an IPv4 address.")
