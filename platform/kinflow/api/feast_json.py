"""Answers and errors in the JSON of `feast serve`."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
import pyarrow as pa
from starlette.responses import JSONResponse

from kinflow_features.serving.feature_query import FeatureQuery, NameCollisionError
from kinflow_features.serving.feature_services import UnknownServiceError
from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.references import UnknownViewError
from kinflow_features.serving.views import SCORE, VECTOR
from kinflow_features.stores import decoding
from kinflow_streams.errors import KinflowError

_encode = msgspec.json.Encoder().encode
_NO_TIME = b'"1970-01-01T00:00:00Z"'
_FEAST_ERRORS = {
    UnknownViewError: (404, "FeatureViewNotFoundException"),
    UnknownServiceError: (404, "FeatureServiceNotFoundException"),
    NameCollisionError: (500, "FeatureNameCollisionError"),
}


def answer(lookup: Lookup, query: FeatureQuery, ids: Mapping[str, list[str]], with_versions: bool) -> bytes:
    """Statuses and times are most of the text, so they are encoded once and shared between columns."""
    rows, reader = len(next(iter(ids.values()))), lookup.reader
    all_present, no_times = _list([b'"PRESENT"'] * rows), _list([_NO_TIME] * rows)
    pieces = [b'{"results":[']
    for some in ids.values():
        pieces += _result(_encode(some), all_present, no_times)
    for part, stored in zip(query.parts, query.read(lookup, ids, stamped=True), strict=True):
        times = _list(list(map(_time_writer(type(reader).time_of), stored.stamps)))
        for messages, kind in zip(stored.values, part.types, strict=True):
            statuses = all_present
            if reader.reports_missing_rows and not all(messages) and None in messages:  # `all` is the quicker
                statuses = _list([b'"NOT_FOUND"' if message is None else b'"PRESENT"' for message in messages])
            pieces += _result(_values(messages, kind), statuses, times)
    metadata: dict[str, Any] = {"feature_names": [*ids, *query.names]}
    if with_versions:
        metadata["feature_view_metadata"] = [{"name": part.selection.view.name} for part in query.parts]
    pieces[-1] = b'}],"metadata":%b}' % _encode(metadata)
    return b"".join(pieces)


def failure(error: KinflowError) -> JSONResponse:
    """Feast's status and form, from which its clients raise the class that is named. The message is ours."""
    if type(error) not in _FEAST_ERRORS:
        return JSONResponse(str(error), 500)
    status, name = _FEAST_ERRORS[type(error)]
    return JSONResponse(json.dumps({"module": "feast.errors", "class": name, "message": str(error)}), status)


def _result(values: bytes, statuses: bytes, times: bytes) -> tuple[bytes, ...]:
    """In pieces, so that the answer's text is copied once."""
    return b'{"values":', values, b',"statuses":', statuses, b',"event_timestamps":', times, b"},"


def _list(items: Sequence[bytes]) -> bytes:
    return b"[%b]" % b",".join(items)


def _values(messages: decoding.Messages, type: pa.DataType) -> bytes:
    values = decoding.plain(messages, type)
    encoded = _encode(values)
    # msgspec writes NaN and infinities as null.
    if b"n" in encoded and type in (SCORE, VECTOR) and encoded.count(b"n") != values.count(None):
        return _encode(_spelled_out(values))
    return encoded


def _spelled_out(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_spelled_out, value))
    return value if value is None or math.isfinite(value) else json.dumps(value)


@lru_cache
def _time_writer(time_of: Callable[[Any], datetime]) -> Callable[[Any], bytes]:
    @lru_cache(2**16)  # the rows of one write share a stamp
    def write(stamp: Any) -> bytes:
        return _NO_TIME if stamp is None else _encode(time_of(stamp)).replace(b"000Z", b"Z")

    return write
