"""A note kept beside the rows, which is lost or rolled back whenever they are."""

import msgspec

from kinflow_features.stores.online_store import OnlineStore


class Marker(msgspec.Struct, frozen=True):
    home: str
    state: str  # after a clean stop, a digest of what the rows came from; otherwise new at every start
    clock: int  # the time up to which ages and trends had advanced


def read_marker(store: OnlineStore) -> Marker | None:
    return decode_marker(store.read_marker())


def decode_marker(stored: bytes | None) -> Marker | None:
    return msgspec.json.decode(stored, type=Marker) if stored else None
