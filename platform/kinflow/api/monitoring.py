"""`GET /metrics` and `GET /live`. Both read the home, so any server on it gives the same answers."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from kinflow.home import Home
from kinflow.monitoring.metrics import HomeMetrics
from kinflow.monitoring.pulse import read_pulse


def monitoring_routes(home: Home) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus. They hold nothing about any user, so any token that reads will do."""
        return Response(generate_latest(HomeMetrics(home)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/live", responses={503: {"description": "The pipeline hangs, or there is none."}})
    def live() -> JSONResponse:
        """Whether the home's pipeline gets on with its work, or waits for what a restart cannot mend. No token."""
        pulse = read_pulse(home)
        if not pulse or pulse.phase == "stopped":
            return JSONResponse({"status": "stopped"}, 503)
        return JSONResponse({"status": "hung"}, 503) if pulse.is_hung else JSONResponse({"status": pulse.phase})

    return router
