"""Looks features up from Python, in the store that Feast reads, without importing Feast; and sends events."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa

from kinflow.home import DEFAULT_HOME, Home
from kinflow.posting import hand_over, post_of
from kinflow.queries import Queries
from kinflow_features.serving.feature_query import feature_query
from kinflow_features.serving.home_views import views_of
from kinflow_features.serving.views import TEXT
from kinflow_features.stores import decoding
from kinflow_streams.errors import KinflowError
from kinflow_streams.sources.posted_batch import Outcome

Entities = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Columns = dict[str, tuple[decoding.Messages, pa.DataType]]


class OnlineFeatures:
    """The ids, then the features, with a row for each id asked for. What is not stored is null."""

    def __init__(
        self,
        ids: dict[str, list[str]],
        features: Columns,
        times: dict[str, list[Any]],
    ) -> None:
        self._ids, self._features, self._times = ids, features, times

    def to_dict(self) -> dict[str, list[Any]]:
        return self._ids | {name: decoding.values(*stored) for name, stored in self._features.items()} | self._times

    def to_arrow(self) -> pa.Table:
        ids = {entity: pa.array(some, TEXT) for entity, some in self._ids.items()}
        times = {name: pa.array(some, pa.timestamp("us", "UTC")) for name, some in self._times.items()}
        return pa.table(ids | {name: decoding.array(*stored) for name, stored in self._features.items()} | times)

    def to_df(self) -> Any:
        """A pandas DataFrame. As ever in pandas, counts are floats in a column that has a null."""
        return self.to_arrow().to_pandas()


class Client:
    """Keep one open, and share it between threads.

    >>> client = kinflow.Client(".kinflow")  # doctest: +SKIP
    >>> client.get_online_features(["user_graph:followers"], {"user_id": ["ann", 7]}).to_dict()  # doctest: +SKIP
    {'user_id': ['ann', '7'], 'followers': [12, None]}
    """

    def __init__(self, home: Path | str | None = None) -> None:
        self._home = Home(Path(home or os.environ.get("KINFLOW_HOME") or DEFAULT_HOME))
        self._queries, self._repository = Queries(self._home.folder), self._home.feast

    def get_online_features(
        self,
        features: Sequence[str],
        entity_rows: Entities,
        full_feature_names: bool = False,
        *,
        published_at: bool = False,
    ) -> OnlineFeatures:
        """As Feast's method of this name. A view's name alone stands for all of its features.

        With `published_at`, each view adds a column `VIEW__published_at`.
        """
        references = (features,) if isinstance(features, str) else tuple(features)
        query = feature_query(references, full_feature_names, views_of(self._repository))
        is_empty = isinstance(entity_rows, Sequence) and not entity_rows
        entities = {part.selection.view.entity: [] for part in query.parts} if is_empty else _by_entity(entity_rows)
        lookup, ids, times = self._queries.lookup, query.ids(entities), {}
        columns: Columns = {}
        for part, stored in zip(query.parts, query.read(lookup, ids, published_at), strict=True):
            columns.update(zip(part.names, zip(stored.values, part.types, strict=True), strict=True))
            if published_at:
                times[f"{part.selection.view.name}__published_at"] = [
                    None if stamp is None else lookup.reader.time_of(stamp) for stamp in stored.stamps
                ]
        return OnlineFeatures(ids, columns, times)

    def send_events(
        self,
        events: Mapping[str, Any] | Iterable[Mapping[str, Any]],
        idempotency_key: str | None = None,
        timeout_seconds: float = 30,
    ) -> Outcome:
        """As `POST /events`, to the `kinflow run` on this home. It returns once they are in the journal."""
        listed = [events] if isinstance(events, Mapping) else list(events)
        if not all(isinstance(event, Mapping) for event in listed):
            raise KinflowError("Give a dict for each event. Those of a DataFrame are `frame.to_dict('records')`.")
        post = post_of(list(map(_encode, listed)), idempotency_key)
        return hand_over(self._home, [post], timeout_seconds)[0]

    def close(self) -> None:
        self._queries.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _plain(value: Any) -> Any:
    """Of what NumPy and pandas put in a row."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime):
        return value.isoformat() if value == value else None
    if isinstance(value, np.datetime64):  # as a number, its unit would be lost
        return value.astype("datetime64[us]").tolist()
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise KinflowError(f"An event holds a {type(value).__name__}. Give text, numbers, times and lists.")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def _by_entity(rows: Entities) -> Mapping[str, Any]:
    if isinstance(rows, Mapping):
        return rows
    try:
        return {entity: [row[entity] for row in rows] for entity in rows[0]}
    except (KeyError, TypeError):
        raise KinflowError(
            "Give the ids as {'user_id': ['ann', 'bob']}, or as [{'user_id': 'ann'}, {'user_id': 'bob'}]."
        ) from None
