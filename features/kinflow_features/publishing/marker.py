"""A note kept beside the rows, which is lost or rolled back whenever they are."""

import uuid

import msgspec

from kinflow_features.stores.online_store import OnlineStore
from kinflow_streams import clock


class Marker(msgspec.Struct, frozen=True):
    home: str
    state: str  # after a clean stop, a digest of what the rows came from; otherwise new at every start
    clock: int  # the time up to which ages and trends had advanced


def read_marker(store: OnlineStore) -> Marker | None:
    return decode_marker(store.read_marker())


def decode_marker(stored: bytes | None) -> Marker | None:
    return msgspec.json.decode(stored, type=Marker) if stored else None


class MarkerKeeper:
    """Knows which marker the store should hold."""

    def __init__(self, store: OnlineStore, expected: Marker) -> None:
        self._store, self._expected = store, expected

    def is_intact(self) -> bool:
        return read_marker(self._store) == self._expected

    def renew(self) -> bool:
        """Leave one that stands for no state. Returns whether the store held the last one."""
        return self.leave(uuid.uuid4().hex, self._expected.clock)

    def leave(self, state: str, advanced_to: int) -> bool:
        marker = Marker(self._expected.home, state, advanced_to)
        found = decode_marker(self._store.write([], clock.now(), msgspec.json.encode(marker)))
        expected, self._expected = self._expected, marker
        return found == expected
