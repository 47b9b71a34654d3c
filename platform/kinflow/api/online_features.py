"""`POST /get-online-features`."""

import time
from collections.abc import Set
from typing import Annotated, Any

import msgspec
from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from kinflow.api import feast_json
from kinflow.api.access import ForbiddenError, require
from kinflow.api.guard import ALLOWED_VIEWS
from kinflow.api.served_home import ServedHome
from kinflow_features.serving.feature_query import feature_query
from kinflow_features.serving.feature_services import references_of
from kinflow_features.serving.home_views import views_of
from kinflow_features.serving.views import CHART
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.errors import KinflowError

_MOST_CHARTS = 50  # there are two, of a thousand tags each
_SMALL_REQUEST_IDS, _QUICK_SECONDS = 250, 0.02


class FeaturesRequest(msgspec.Struct):
    """Ids by entity, and either features as VIEW:FEATURE or the name of a feature service."""

    entities: dict[str, list[Any]]
    features: Annotated[tuple[str, ...], msgspec.Meta(max_length=1000)] = ()
    feature_service: str | None = None
    full_feature_names: bool = False
    include_feature_view_version_metadata: bool = False


_decode = msgspec.json.Decoder(FeaturesRequest, strict=False).decode
_SCHEMA = msgspec.json.schema_components([FeaturesRequest])[1]["FeaturesRequest"]
OPENAPI = {"requestBody": {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}}


class OnlineFeaturesRoute:
    """Handing a small lookup to a thread takes as long as doing it, so that is done only while the store is slow."""

    def __init__(self, served: ServedHome, max_ids: int) -> None:
        self._served, self._max_ids, self._repository = served, max_ids, served.home.feast
        self._store_is_quick = False

    async def get_online_features(self, request: Request) -> Response:
        """Look features up. Requests, answers and errors are those of `feast serve`."""
        try:
            asked = _decode(await request.body())
        except ClientDisconnect:
            return Response(status_code=400)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise RequestValidationError([{"type": "value_error", "loc": ["body"], "msg": str(error)}]) from None
        ids, allowed = max(map(len, asked.entities.values()), default=0), request.scope[ALLOWED_VIEWS]
        if ids > (most := _MOST_CHARTS if CHART in asked.entities else self._max_ids):
            raise HTTPException(413, f"A request may have {most:,} ids, and this has {ids:,}. Split it.")
        try:
            references = asked.features
            if asked.feature_service:
                references = await run_in_threadpool(self._references, asked.feature_service)
            if self._store_is_quick and ids <= _SMALL_REQUEST_IDS:
                body = self._answer(asked, references, allowed)
            else:
                body = await run_in_threadpool(self._answer, asked, references, allowed)
        except (StoreUnavailableError, ForbiddenError):
            raise
        except KinflowError as error:
            return feast_json.failure(error)
        return Response(body, media_type="application/json")

    def _references(self, service: str) -> tuple[str, ...]:
        try:
            return references_of(self._served.home.feast, service)
        except OSError as error:
            raise StoreUnavailableError(f"Feast's registry cannot be read: {error}. `kinflow run` makes it.") from None

    def _answer(self, asked: FeaturesRequest, references: tuple[str, ...], allowed: Set[str]) -> bytes:
        query = feature_query(references, asked.full_feature_names, views_of(self._repository))
        require(query.views, allowed)
        ids = query.ids(asked.entities)
        if not all(ids.values()):
            raise KinflowError("The request has no ids. Give at least one.")
        started = time.monotonic()
        try:
            return feast_json.answer(
                self._served.queries.lookup, query, ids, asked.include_feature_view_version_metadata
            )
        finally:
            self._store_is_quick = time.monotonic() - started < _QUICK_SECONDS
