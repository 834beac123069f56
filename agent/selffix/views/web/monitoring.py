"""Health for machines: a probe, and Prometheus metrics. Both are views of `assess`."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from selffix.views.health import assess
from selffix.views.web.access import CurrentWorkspace
from selffix.views.web.api import NEEDS_TOKEN
from selffix.views.web.shapes import Alive

router = APIRouter()


@router.get("/healthz", responses={503: {"model": Alive, "description": "Down or stalled"}})
def healthz(workspace: CurrentWorkspace, response: Response) -> Alive:
    """200 unless the sidecar itself is down or stalled, whatever the skills do. Needs no token."""
    health = assess(workspace)
    response.status_code = 503 if health.state_of("sidecar") == "down" else 200
    return Alive(state=health.state)


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[NEEDS_TOKEN])
def metrics(workspace: CurrentWorkspace) -> Response:
    """The figures of `/api/status`, for Prometheus."""
    from selffix.views.web.gauges import exposition  # Only where something scrapes.

    text, media_type = exposition(assess(workspace))
    return Response(text, media_type=media_type)
