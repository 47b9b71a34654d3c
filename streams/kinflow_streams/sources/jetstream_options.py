"""Where a Jetstream server is, and how to read it."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from kinflow_streams.decoding.jetstream import COLLECTIONS
from kinflow_streams.errors import KinflowError


@dataclass(frozen=True)
class JetstreamOptions:
    address: str  # a WebSocket URL, or a host
    start: int | None = None  # the time at which a home with no cursor starts; or else now
    accept_gap: bool = False
    outlasts_outages: bool = False

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self._url)
            is_valid = parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise KinflowError("Jetstream's address is neither a host nor a URL like wss://HOST/subscribe. Mend it.")
        if {"cursor", "compress"} & dict(parse_qsl(parts.query)).keys():
            raise KinflowError("Jetstream's URL must have no `cursor` or `compress`. Use --from to choose a start.")

    @property
    def host(self) -> str:
        """Without any password."""
        return urlsplit(self._url).netloc.rpartition("@")[2]

    def url(self, cursor: int | None) -> str:
        parts = urlsplit(self._url)
        query = parse_qsl(parts.query)
        if "wantedCollections" not in dict(query):
            query += [("wantedCollections", collection) for collection in COLLECTIONS]
        query += [("cursor", str(cursor))] if cursor else []
        return parts._replace(path=parts.path.rstrip("/") or "/subscribe", query=urlencode(query)).geturl()

    @property
    def _url(self) -> str:
        return self.address if "://" in self.address else f"wss://{self.address}"
