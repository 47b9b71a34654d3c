"""The pages' data. A token gets what comes from its views; the pipeline's state needs every view, as `/status` does."""

from collections.abc import Set
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Query, Request

from kinflow.api.access import EVERY_VIEW, require
from kinflow.api.guard import ALLOWED_VIEWS
from kinflow.api.served_home import ServedHome
from kinflow.console.caption import MOST_CHARACTERS, read_caption
from kinflow.console.journal_summary import JournalSummary
from kinflow.console.models import model_versions
from kinflow.console.tag_map import TagMap
from kinflow.console.user import describe_user
from kinflow.monitoring.pulse import read_pulse
from kinflow_features.serving.views import HASHTAG_EMBEDDING, HASHTAG_STATS
from kinflow_streams.limits import MAX_ID_BYTES


async def _allowed_views(request: Request) -> Any:
    return request.scope[ALLOWED_VIEWS]


Allowed = Annotated[Set[str], Depends(_allowed_views)]


def console_routes(served: ServedHome) -> APIRouter:
    router, home = APIRouter(prefix="/console/api", include_in_schema=False), served.home
    summary, tag_map = JournalSummary(home), TagMap()

    @router.get("/home")
    def about() -> dict[str, bool]:
        return {"simulated": home.simulated_mark.exists()}

    @router.get("/pulse")
    def pulse(allowed: Allowed) -> dict[str, Any] | None:
        require(EVERY_VIEW, allowed)
        last = read_pulse(home)
        return msgspec.to_builtins(last) | {"age_seconds": last.age_seconds} if last else None

    @router.get("/journal")
    def journal(allowed: Allowed) -> dict[str, Any]:
        require(EVERY_VIEW, allowed)
        return summary.read()

    @router.get("/user")
    def user(id: Annotated[str, Query(min_length=1, max_length=MAX_ID_BYTES)], allowed: Allowed) -> dict[str, Any]:
        return describe_user(home, served.queries.lookup, id, allowed)

    @router.post("/caption")
    def caption(text: Annotated[str, Body(embed=True, max_length=MOST_CHARACTERS)], allowed: Allowed) -> dict[str, Any]:
        require({HASHTAG_STATS.name}, allowed)
        return read_caption(served.queries.lookup, text)

    @router.get("/map")
    def embedding(allowed: Allowed) -> dict[str, Any]:
        require({HASHTAG_EMBEDDING.name}, allowed)
        return tag_map.draw(served.queries)

    @router.get("/models")
    def models(allowed: Allowed) -> list[dict[str, Any]]:
        return model_versions(home, allowed)

    return router
