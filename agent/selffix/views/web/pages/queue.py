"""The queue: what waits, what is on trial and what is past."""

from typing import get_args

from fastapi import APIRouter, Request, Response

from selffix.core.records.incidents import Severity
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.health.assessment import sidecar_health
from selffix.views.public_json import PublicJson
from selffix.views.web.access import CurrentWorkspace
from selffix.views.web.pages.listing import TABS, Filter, matching
from selffix.views.web.pages.rendering import paged, render

router = APIRouter()


@router.get("/")
def queue(request: Request, workspace: CurrentWorkspace, page: int = 1) -> Response:
    """Show one tab of the queue, filtered and searched."""
    wanted = Filter.of(request)
    found = paged(matching(workspace, wanted), page)
    with workspace.store.read() as tx:
        past = found.items if wanted.tab == "past" else ()
        moves = [entry for it in past for entry in tx.trail.of_proposal(it.id)]
    return render(
        request,
        "queue.html",
        page=found._replace(items=queries.listed(workspace, found.items)),
        decided={it.proposal: it.time.isoformat() for it in moves if it.event in TABS["past"]},
        tabs=TABS,
        wanted=wanted,
        severities=get_args(Severity),
        troubles=_troubles(workspace),
    )


def _troubles(workspace: Workspace) -> list[str]:
    """An empty queue is no good news while a log cannot be read."""
    loops = sidecar_health(workspace, watching=True, paused=False).loops
    mask = PublicJson(workspace.settings).mask
    return [mask(trouble) for loop in loops for trouble in loop.troubles]
