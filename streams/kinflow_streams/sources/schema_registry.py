"""Fetches schemas from a Confluent schema registry."""

import base64
import ssl
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote

import msgspec

from kinflow_streams.errors import RegistryUnavailableError
from kinflow_streams.schemas import Schema, Schemas

_NO_SUCH_SCHEMA = 40403  # any other 404 may come from a wrong address
_LARGEST_ID = 2**31 - 1


class _Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class _Entry(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


@dataclass(frozen=True)
class SchemaRegistry:
    url: str
    login: str | None = field(default=None, repr=False)  # USER:PASSWORD
    ca_file: str | None = None
    timeout_seconds: float = 15

    def fetch(self, ids: Iterable[int]) -> Schemas:
        return {id: self._schema(id) for id in ids}

    def _schema(self, id: int) -> Schema | None:
        entry = self._get(f"schemas/ids/{id}") if id <= _LARGEST_ID else None
        return Schema(entry.schema_type, tuple(self._texts(entry, set()))) if entry else None

    def _texts(self, entry: _Entry, seen: set[_Reference]) -> list[str]:
        texts = []
        for reference in entry.references or []:
            if reference not in seen:
                seen.add(reference)
                path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}?deleted=true"
                texts += self._texts(referred, seen) if (referred := self._get(path)) else []
        return [*texts, entry.schema]

    def _get(self, path: str) -> _Entry | None:
        request = urllib.request.Request(f"{self.url.rstrip('/')}/{path}")
        if self.login:
            request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(self.login.encode()).decode()}")
        try:
            context = ssl.create_default_context(cafile=self.ca_file) if request.type == "https" else None
            with urllib.request.urlopen(request, timeout=self.timeout_seconds, context=context) as response:
                return msgspec.json.decode(response.read(), type=_Entry)
        except HTTPError as error:
            with error, suppress(OSError, HTTPException, ValueError):
                if msgspec.json.decode(error.read(), type=_Refusal).error_code == _NO_SUCH_SCHEMA:
                    return None
            is_refused = error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            settings = "schema_registry.username and .password" if is_refused else "schema_registry.url"
            raise self._unavailable(f"HTTP status {error.code}", settings) from None
        except (OSError, HTTPException, ValueError) as error:
            raise self._unavailable(str(error), "schema_registry.url") from None

    def _unavailable(self, cause: str, settings: str) -> RegistryUnavailableError:
        return RegistryUnavailableError(f"The schema registry at {self.url} failed: {cause}. Check it, and {settings}.")
