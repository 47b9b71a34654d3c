"""Where Redis is, from settings that a user wrote for Feast."""

from collections.abc import Mapping
from typing import Any

from kinflow_features.stores.connection_string import split_connection_string
from kinflow_features.stores.redis_url import SINGLE, RedisAddress, RedisSettingError, node_of


def address_of(online: Mapping[str, Any]) -> RedisAddress:
    """Options that only tune Feast's own client are left out."""
    nodes, given = split_connection_string(str(online.get("connection_string", "localhost:6379")))
    try:
        seeds = [node_of(node, 6379) for node in nodes]
    except ValueError:
        seeds = []
    if not seeds:
        raise RedisSettingError("The repository's Redis `connection_string` must look like HOST:PORT,db=0. Correct it.")
    secrets = {name: given.pop(name, None) for name in ("password", "ssl_password")}
    if not isinstance(for_sentinels := given.get("sentinel_kwargs", {}), dict):
        raise RedisSettingError("The repository's `sentinel_kwargs` must be a JSON object with no comma. Correct it.")
    secrets["sentinel_password"] = for_sentinels.get("password")
    is_tls, kind = bool(given.get("ssl")), online.get("redis_type", SINGLE)
    return RedisAddress(
        kind,
        seeds[:1] if kind == SINGLE else seeds,
        online.get("sentinel_master", "mymaster"),
        {
            name: value
            for name, value in given.items()
            if name in ("db", "username") or (is_tls and name.startswith("ssl"))
        },
        {name: str(secret) for name, secret in secrets.items() if secret is not None},
    )
