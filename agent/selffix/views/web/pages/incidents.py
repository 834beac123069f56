"""Incidents that have no proposal, are dismissed or are over, and what a person can do."""

import logging
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from selffix.core.errors import RefusedError, UnavailableError, UsageError
from selffix.core.records.tickets import WITHOUT_A_FIX, Ticket, TicketState
from selffix.core.wording import Json
from selffix.detect.diagnose.grouping import impact
from selffix.review import actions
from selffix.store.queries import last_entries
from selffix.store.transaction import Transaction
from selffix.views import queries
from selffix.views.public_json import PublicJson
from selffix.views.web.access import CurrentQueue, CurrentReviewer, CurrentWorkspace
from selffix.views.web.pages.acting import Refusal, Text, as_typed, dismissal_length, refusal
from selffix.views.web.pages.listing import Filter
from selffix.views.web.pages.proposal import after
from selffix.views.web.pages.rendering import paged, render
from selffix.views.web.pages.words import link

router = APIRouter(prefix="/incidents")
log = logging.getLogger("selffix")

_TABS: dict[str, tuple[TicketState, ...]] = {
    "": WITHOUT_A_FIX,
    "dismissed": ("dismissed",),
    "past": ("closed",),
}
_LEADS_TO: dict[str, tuple[TicketState, ...]] = {
    "retry": ("open", "drafting"),
    "report": ("open", "drafting"),
    "dismiss": ("dismissed",),
    "bring-back": ("open", "drafting", "stuck", "closed"),
}


@router.get("")
def incidents(
    request: Request, workspace: CurrentWorkspace, state: str = "", page: int = 1
) -> Response:
    """List one tab of the incidents: the worst first, and of those that are over the latest."""
    if state not in _TABS:
        raise UsageError("usage", f"the incidents have no tab {state!r}")
    with workspace.store.read() as tx:
        tickets = sorted(tx.tickets.all(*_TABS[state]), key=lambda it: impact(it.incident))
        if state == "past":
            order = last_entries(tx, "incident")
            tickets.sort(key=lambda it: -order.get(it.incident.id, 0))
        found = paged(tickets, page)
        spans = {it.incident.id: _span(tx, it) for it in found.items}
    found = found._replace(items=list(map(PublicJson(workspace.settings).ticket, found.items)))
    return render(request, "incidents.html", page=found, spans=spans, tabs=_TABS, tab=state)


@router.get("/{id}")
def incident(request: Request, id: str, did: str = "") -> Response:
    """Show one incident. `did` names the action that led here."""
    return _page(request, id, did=did)


@router.post("/{id}/retry")
def retry(
    request: Request, workspace: CurrentWorkspace, who: CurrentReviewer, id: str, hint: Text = ""
) -> Response:
    """Ask for another draft."""
    return _act(request, id, "retry", lambda it: actions.retry(workspace, id, who.name, it), hint)


@router.post("/{id}/bring-back")
def bring_back(
    request: Request, workspace: CurrentWorkspace, who: CurrentReviewer, id: str
) -> Response:
    """End the incident's dismissal. If that is over, to `retry` would ask for more than this."""

    def end_dismissal(_: str) -> None:
        with workspace.store.read() as tx:
            if not actions.known_ticket(tx, id).dismissal:
                raise RefusedError("not-dismissed", "it is no longer dismissed")
        actions.retry(workspace, id, who.name, "")

    return _act(request, id, "bring-back", end_dismissal)


@router.post("/{id}/dismiss")
def dismiss(
    request: Request,
    queue: CurrentQueue,
    who: CurrentReviewer,
    id: str,
    reason: Text = "",
    dismiss: Text = "good",
) -> Response:
    """Put the incident aside, for a time or for good."""
    put_aside = partial(queue.dismiss, id, who.name, length=dismissal_length(dismiss))
    return _act(request, id, "dismiss", put_aside, reason, dismiss)


@router.post("/{id}/revert")
def revert(request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str) -> Response:
    """Queue the version before the change that the incident followed."""
    try:
        return after(queue.revert(id, who.name, log.warning), "revert", Filter())
    except (RefusedError, UnavailableError) as error:
        return _page(request, id, refusal(request, error, "revert"))


def _act(
    request: Request,
    id: str,
    name: str,
    action: Callable[[str], object],
    typed: str = "",
    chosen: str = "",
) -> Response:
    try:
        action(as_typed(typed))
    except RefusedError as error:
        return _page(request, id, refusal(request, error, name, typed, chosen))
    tab = request.query_params.get("state")
    return RedirectResponse(link(f"/incidents/{id}", state=tab, did=name), 303)


def _page(request: Request, id: str, refused: Refusal | None = None, did: str = "") -> Response:
    workspace = request.app.state.workspace
    shown = queries.incident(workspace, id)
    with workspace.store.read() as tx:
        span = _span(tx, actions.known_ticket(tx, id))
    offers = [it for it in shown["timeline"] if it["event"] == "proposed"]
    return render(
        request,
        "incident.html",
        refused,
        it=shown,
        span=span,
        latest=offers[-1] if offers else None,
        tab=request.query_params.get("state", ""),
        did=did if shown["state"] in _LEADS_TO.get(did, ()) else "",
    )


def _span(tx: Transaction, ticket: Ticket) -> Json | None:
    """When a closed incident last began and ended. One that was never open has only the log's."""
    if ticket.state != "closed":
        return None
    began, ended, was_open = ticket.incident.first_seen, ticket.incident.last_seen, False
    for entry in tx.trail.of_incident(ticket.incident.id):
        if state := entry.facts.get("incident_state"):
            is_open = state != "closed"
            began = entry.time if is_open and not was_open else began
            ended = entry.time if was_open and not is_open else ended
            was_open = is_open
    return {"began": began.isoformat(), "ended": ended.isoformat()} if began and ended else None
