"""Where Redis is: from the `redis` setting to Feast's spelling, and back. Feast's files name variables for secrets."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from redis.connection import parse_url

from kinflow_features.stores.connection_string import split_connection_string
from kinflow_streams.errors import KinflowError

NO_REDIS = "none"
SINGLE, SENTINEL, CLUSTER = "redis", "redis_sentinel", "redis_cluster"  # Feast's words

Node = tuple[str, int]

_URL = re.compile(r"(rediss?)(?:\+(sentinel|cluster))?://([^/?#]*@)?([^/?#@]+)(/[^?#@]*)?(\?[^#]*)?")
_VARIABLES = {
    "password": "KINFLOW_REDIS_PASSWORD",
    "ssl_password": "KINFLOW_REDIS_SSL_PASSWORD",
    "sentinel_password": "KINFLOW_REDIS_SENTINEL_PASSWORD",
}
_FILES = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_FILES, "ssl_password", "ssl_ca_data", "ssl_cert_reqs", "ssl_check_hostname", "ssl_ciphers")
_NOT_IN_CLUSTERS = ("ssl_password", "ssl_ca_path")  # `feast serve` would fail on them
_UNUSED = re.compile(r"socket_.*|retry_on_.*|max_connections|health_check_interval|timeout|client_name|protocol")


class RedisSettingError(KinflowError):
    pass


@dataclass(frozen=True)
class RedisAddress:
    kind: str
    seeds: list[Node]  # the server, the Sentinels, or some of the cluster's nodes
    master: str  # its name among the Sentinels
    options: dict[str, Any]  # redis-py's
    secrets: dict[str, str] = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        with suppress(ValueError):
            if parts := _URL.fullmatch(url):
                return cls._from_parts(*parts.groups(""))
        raise RedisSettingError(
            "The `redis` setting must look like redis://HOST:PORT/DB, redis+sentinel://HOST:PORT,.../MASTER or "
            "redis+cluster://HOST:PORT,... Use names or IPv4 addresses, and percent-encode the password."
        )

    @classmethod
    def _from_parts(cls, scheme: str, topology: str, login: str, hosts: str, path: str, query: str) -> Self:
        kind, master, is_tls = f"redis_{topology}" if topology else SINGLE, "", scheme == "rediss"
        seeds = [node_of(host, 26379 if kind == SENTINEL else 6379) for host in hosts.split(",")]
        if kind == SENTINEL:
            master, _, path = path.removeprefix("/").partition("/")
        given: dict[str, Any] = parse_url(f"redis://{login}-/{path}{query}")  # type: ignore[no-untyped-call]
        del given["host"]
        database = given.pop("db", 0)
        if (kind == SINGLE and len(seeds) > 1) or (kind == SENTINEL and not master) or (kind == CLUSTER and database):
            raise ValueError
        known = ["username", "password", *_TLS_OPTIONS * is_tls, *["sentinel_password"] * (kind == SENTINEL)]
        known = [name for name in known if kind != CLUSTER or name not in _NOT_IN_CLUSTERS]
        if not all(name in known or _UNUSED.fullmatch(name) for name in given):
            raise RedisSettingError(
                f"This `redis` URL takes only the options {', '.join(known)}. For TLS, use rediss://."
            )
        if is_tls and "sentinel_password" in given:
            raise RedisSettingError(
                "Feast cannot reach Sentinels that want both TLS and a password. Use one of the two."
            )
        options = ({} if kind == CLUSTER else {"db": database}) | ({"ssl": True} if is_tls else {})
        options |= {name: value for name, value in given.items() if name in known and name not in _VARIABLES}
        options |= {name: str(Path(given[name]).absolute()) for name in _FILES if name in given}
        return cls(kind, seeds, master, options, {name: _readable(given[name]) for name in _VARIABLES if name in given})

    @classmethod
    def from_feast(cls, online: Mapping[str, str]) -> Self:
        """The reverse of `for_feast`, with the secrets from the environment."""
        nodes, options = split_connection_string(online["connection_string"])
        if "password" in options.pop("sentinel_kwargs", {}):
            options["sentinel_password"] = None
        wanted = {name: variable for name, variable in _VARIABLES.items() if name in options}
        if missing := [variable for variable in wanted.values() if variable not in os.environ]:
            raise RedisSettingError(f"This home's Redis needs a password. Set KINFLOW_REDIS or {missing[0]}.")
        return cls(
            online.get("redis_type", SINGLE),
            [node_of(node, 0) for node in nodes],
            online.get("sentinel_master", ""),
            {name: value for name, value in options.items() if name not in wanted},
            {name: os.environ[variable] for name, variable in wanted.items()},
        )

    def for_feast(self) -> dict[str, str]:
        """The `online_store` of `feature_store.yaml`."""
        # Feast expands `$NAME` and splits at commas before it reads each value as JSON.
        values = {
            name: json.dumps(v).replace(",", r"\u002c").replace("$", r"\u0024") for name, v in self.options.items()
        }
        values |= {name: f'"${{{_VARIABLES[name]}}}"' for name in self.secrets}
        if password := values.pop("sentinel_password", None):
            values["sentinel_kwargs"] = f'{{"password":{password}}}'  # with no comma, it can have only one item
        elif self.kind == SENTINEL and "ssl" in values:
            values["sentinel_kwargs"] = '{"ssl":true}'
        parts = [f"{host}:{port}" for host, port in self.seeds] + [f"{name}={value}" for name, value in values.items()]
        online = {"type": "redis", "connection_string": ",".join(parts)}
        online |= {} if self.kind == SINGLE else {"redis_type": self.kind}
        return online | ({"sentinel_master": self.master} if self.master else {})

    def export_secrets(self) -> None:
        """Put them where Feast in this process will find them."""
        os.environ.update({_VARIABLES[name]: secret for name, secret in self.secrets.items()})


def node_of(text: str, default_port: int) -> Node:
    parts = urlsplit(f"//{text}")
    if not re.fullmatch(r"[\w.-]+", parts.hostname or ""):
        raise ValueError
    return str(parts.hostname), parts.port or default_port


def _readable(secret: str) -> str:
    """Feast pastes the variable into its YAML, splits that at commas, and reads each value as JSON."""
    if re.search(r"""[,'"\\\s]""", secret) or not secret.isprintable():
        raise RedisSettingError(
            "Feast cannot read a Redis password with a comma, quote, backslash or space. Change it."
        )
    return secret
