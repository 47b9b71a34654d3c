"""Takes the rows of a view whose definition is gone out of the online store."""

from collections.abc import Iterable

import msgspec
import pyarrow as pa

from kinflow_features.publishing.marker import Marker
from kinflow_features.serving.views import TEXT, Update, View
from kinflow_features.stores.online_store import OnlineStore
from kinflow_streams import clock

_IDS_AT_ONCE = 20_000


def retire(store: OnlineStore, views: Iterable[View], home: str) -> None:
    """The marker changes too, so the rows are written again if this is cut short and the definition comes back."""
    marker = msgspec.json.encode(Marker(home, "retiring", clock.now()))
    for view in views:
        no_rows = pa.RecordBatch.from_pylist([], view.schema)
        for ids in store.distinct_ids(view, _IDS_AT_ONCE):
            store.write([Update(view.name, no_rows, pa.array(ids, TEXT))], clock.now(), marker)
