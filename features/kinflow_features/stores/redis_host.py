"""Where Redis is, from settings that a user wrote for Feast."""

import json
from collections.abc import Mapping
from typing import Any

from kinflow_features.stores.redis_url import SINGLE, RedisAddress, node_of
from kinflow_streams.errors import KinflowError


def address_of(online: Mapping[str, Any]) -> RedisAddress:
    """Options that only tune Feast's own client are left out."""
    parts = str(online.get("connection_string", "localhost:6379")).split(",")
    given = {name: _value(text) for name, text in (part.split("=", 1) for part in parts if "=" in part)}
    try:
        seeds = [node_of(part.strip(), 6379) for part in parts if "=" not in part]
    except ValueError:
        seeds = []
    if not seeds:
        raise KinflowError("The repository's Redis `connection_string` must look like HOST:PORT,db=0. Correct it.")
    secrets = {name: given.pop(name, None) for name in ("password", "ssl_password")}
    secrets["sentinel_password"] = given.get("sentinel_kwargs", {}).get("password")
    is_tls, kind = bool(given.get("ssl")), online.get("redis_type", SINGLE)
    return RedisAddress(
        kind,
        seeds[:1] if kind == SINGLE else seeds,
        online.get("sentinel_master", "mymaster"),
        {name: value for name, value in given.items() if name in ("db", "username") or (is_tls and name[:3] == "ssl")},
        {name: str(secret) for name, secret in secrets.items() if secret is not None},
    )


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
