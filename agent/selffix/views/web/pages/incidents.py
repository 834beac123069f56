"""Incidents that have no proposal: why not, and what a person can do."""

import logging
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from selffix.core.errors import RefusedError, UnavailableError
from selffix.review import actions
from selffix.views import queries
from selffix.views.web.access import CurrentQueue, CurrentReviewer, CurrentWorkspace
from selffix.views.web.pages.proposal import after, refusal
from selffix.views.web.pages.rendering import WITHOUT_PROPOSAL, paged, render

router = APIRouter(prefix="/incidents")
log = logging.getLogger("selffix")


@router.get("")
def incidents(request: Request, workspace: CurrentWorkspace, page: int = 1) -> Response:
    """List the incidents that have no proposal."""
    found = queries.incidents(workspace, *WITHOUT_PROPOSAL)
    return render(request, "incidents.html", page=paged(found, page))


@router.get("/{id}")
def incident(request: Request, id: str, did: str = "") -> Response:
    """Show one incident. `did` names the action that led here."""
    return _page(request, id, did=did)


@router.post("/{id}/retry")
def retry(
    request: Request,
    workspace: CurrentWorkspace,
    who: CurrentReviewer,
    id: str,
    hint: Annotated[str, Form()] = "",
) -> Response:
    """Ask for another draft."""
    try:
        actions.retry(workspace, id, who.name, hint.strip())
    except RefusedError as error:
        return _page(request, id, *refusal(workspace, error))
    return RedirectResponse(f"/incidents/{id}?did=retry", 303)


@router.post("/{id}/revert")
def revert(request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str) -> Response:
    """Queue the version before the change that the incident followed."""
    try:
        return after(queue.revert(id, who.name, log.warning), "revert")
    except (RefusedError, UnavailableError) as error:
        return _page(request, id, *refusal(queue.workspace, error))


def _page(
    request: Request, id: str, status: int = 200, problem: str = "", did: str = ""
) -> Response:
    shown = queries.incident(request.app.state.workspace, id)
    offers = [it for it in shown["timeline"] if it["event"] == "proposed"]
    latest = offers[-1] if offers else None
    return render(
        request, "incident.html", status, it=shown, latest=latest, problem=problem, did=did
    )
