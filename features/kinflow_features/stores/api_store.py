"""Writes any of Feast's online stores, through Feast's own interface to them. It can neither list nor delete rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from feast.infra.online_stores.online_store import OnlineStore as FeastStore
from feast.protos.feast.types.Value_pb2 import Value

from kinflow_features.serving.definitions import MARKERS
from kinflow_features.serving.host import Host
from kinflow_features.serving.views import COUNT, TEXT, Update, View, Views
from kinflow_features.stores import decoding, encoding
from kinflow_features.stores.api_reader import ApiReader
from kinflow_features.stores.listing import ids_in_views
from kinflow_features.stores.reader import Selection

_EPOCH = datetime.fromtimestamp(0, UTC)
_ROWS_AT_ONCE = 2000
_FIRST_SLOT = "publisher"  # some stores take no empty key


class ApiStore(ApiReader, ABC):
    """Many stores drop a write that is not the newest. So stamps keep rising, even when the clock is set back."""

    def __init__(self, host: Host, views: Views, is_writer: bool) -> None:
        super().__init__(host)
        self._views, self._is_writer = views, is_writer

    def write(self, updates: Sequence[Update], now: int, marker: bytes, slot: str = "") -> bytes | None:
        before, last_stamp = self._marked(slot)
        stamp = max(now, last_stamp + 1)
        for update in updates:
            view = update.shape
            for start in range(0, max(len(update.rows), len(update.removed)), _ROWS_AT_ONCE):
                if removed := update.removed.slice(start, _ROWS_AT_ONCE).to_pylist():
                    self._remove(view, removed, stamp)
                if rows := update.rows.slice(start, _ROWS_AT_ONCE):
                    self._add(view, rows, stamp)
        self._put(MARKERS, pa.record_batch([[slot or _FIRST_SLOT], [marker.hex()], [stamp]], MARKERS.schema), stamp)
        return before

    def read_marker(self, slot: str = "") -> bytes | None:
        return self._marked(slot)[0]

    def ids(self, entity: str) -> Iterator[list[str]]:
        return ids_in_views(self, self._views, entity, 100_000)

    @abstractmethod
    def distinct_ids(self, view: View, at_once: int) -> Iterator[list[str]]: ...

    @abstractmethod
    def _remove(self, view: View, ids: list[str], stamp: int) -> None: ...

    def _add(self, view: View, rows: pa.RecordBatch, stamp: int) -> None:
        self._put(view, rows, stamp)

    def _put(self, view: View, rows: pa.RecordBatch, stamp: int) -> None:
        """Not `write_to_online_store`, which drops a batch of nulls and leaves the old values."""
        ids, *features = rows.columns
        names, at = rows.schema.names[1:], _EPOCH + timedelta(microseconds=stamp)
        columns = [map(Value.FromString, encoding.values(column).to_pylist()) for column in features]
        with self._store() as store:
            store.online_write_batch(
                self._config,
                self._table(view),
                [
                    (key, dict(zip(names, values, strict=True)), at, None)
                    for key, *values in zip(self._keys(view, ids.to_pylist()), *columns, strict=True)
                ],
                None,
            )

    def _marked(self, slot: str) -> tuple[bytes | None, int]:
        """The slot's marker, and the latest stamp of that slot and of the publisher's."""
        slots = list(dict.fromkeys([slot or _FIRST_SLOT, _FIRST_SLOT]))
        (stored,) = self.read([Selection(MARKERS, ("marker", "stamp"))], slots)
        marker, stamps = decoding.plain(stored.values[0], TEXT)[0], decoding.plain(stored.values[1], COUNT)
        return None if marker is None else bytes.fromhex(marker), max(stamp or 0 for stamp in stamps)

    def _create_tables(self, store: FeastStore) -> None:
        """`feast apply` makes none for a view that it does not materialize."""
        tables = [self._table(view) for view in (*self._views.values(), MARKERS)]
        store.update(self._config, [], tables, [], [], partial=True)
