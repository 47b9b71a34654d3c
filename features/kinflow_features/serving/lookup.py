"""Reads features from Feast's online store. It touches no shard and starts no Ray, so it outlives the pipeline."""

from collections.abc import Sequence
from typing import Any

from kinflow_features.serving import decoding
from kinflow_features.serving.online_store import OnlineStore
from kinflow_features.serving.views import View

_IDS_AT_ONCE = 2000


class Lookup:
    """Gives what Feast's SDK gives, from the same bytes."""

    def __init__(self, store: OnlineStore) -> None:
        self._store = store

    def columns(self, view: View, ids: Sequence[str], features: Sequence[str] = ()) -> dict[str, list[Any]]:
        """For each feature asked for, or each of the view's, a value or None for each id."""
        types = {feature.name: feature.type for feature in view.features}
        names = features or list(types)
        starts = range(0, len(ids), _IDS_AT_ONCE)
        rows = [row for start in starts for row in self._store.read(view, ids[start : start + _IDS_AT_ONCE], names)]
        return {name: decoding.values((row[n] for row in rows), types[name]) for n, name in enumerate(names)}
