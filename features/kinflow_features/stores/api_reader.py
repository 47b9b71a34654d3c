"""Reads any of Feast's online stores, through Feast's own interface to them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from feast import FeatureView
from feast.infra.online_stores.helpers import get_online_store_from_config
from feast.infra.online_stores.online_store import OnlineStore as FeastStore
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value

from kinflow_features.serving.definitions import feature_view
from kinflow_features.serving.host import Host
from kinflow_features.serving.views import View
from kinflow_features.stores.entity_key import number_of
from kinflow_features.stores.reader import Selection, Stored, StoreUnavailableError
from kinflow_streams.errors import KinflowError


class ApiReader:
    reports_missing_rows = True

    def __init__(self, host: Host) -> None:
        self._host, self._naming, self._config = host, host.naming, host.config()
        self._lock = threading.RLock()  # most of Feast's stores have a single connection
        self._connected: FeastStore | None = None
        self._tables: dict[View, FeatureView] = {}

    def read(self, selections: Sequence[Selection], ids: Sequence[str], stamped: bool = False) -> list[Stored]:
        keys, found = self._keys(selections[0].view, ids), []
        for view, features in selections:
            with self._store() as store:
                rows = store.online_read(self._config, self._table(view), keys, list(features))
            values = [
                [row[name].SerializeToString() if row and name in row else None for _, row in rows] for name in features
            ]
            found.append(Stored(values, [stamp if row else None for stamp, row in rows] if stamped else ()))
        return found

    @staticmethod
    def time_of(stamp: datetime) -> datetime:
        return stamp.astimezone(UTC) if stamp.tzinfo else stamp.replace(tzinfo=UTC)

    def close(self) -> None:
        """Feast's stores have no method for it: their connections go with them."""
        self._connected = None

    def _connect(self, store: FeastStore) -> None:
        """Before first use, and after a failure."""

    def _keys(self, view: View, ids: Sequence[str]) -> list[EntityKey]:
        key = self._naming.key(view.entity)

        def value(id: str) -> Value:
            if key.is_numeric and (number := number_of(id)) is not None:
                return Value(int64_val=number)
            return Value(string_val=id.encode(errors="backslashreplace").decode())

        return [EntityKey(join_keys=[key.name], entity_values=[value(id)]) for id in ids]

    def _table(self, view: View) -> FeatureView:
        if view not in self._tables:
            self._tables[view] = feature_view(view, self._naming)
        return self._tables[view]

    @contextmanager
    def _store(self) -> Iterator[FeastStore]:
        with self._lock:
            try:
                if not (store := self._connected):
                    store = self._connected = get_online_store_from_config(self._config.online_store)
                    self._connect(store)
                yield store
            except KinflowError:
                raise
            except Exception as error:  # each store's client has its own, and Feast never connects a second time
                self.close()
                cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
                raise StoreUnavailableError(
                    f"The online store of {self._host.folder} cannot be used: {cause}. Check it, and its settings."
                ) from error
