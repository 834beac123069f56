"""The JSON API. Each route calls what the command of the same name does."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from selffix.core.records.proposals import State
from selffix.core.records.tickets import TicketState
from selffix.core.wording import Json, seconds_since
from selffix.review import actions, edits
from selffix.views import queries
from selffix.views.health import assess, health_json
from selffix.views.public import Public
from selffix.views.report.build import Report, compile_report
from selffix.views.web import shapes
from selffix.views.web.access import CurrentReviewer, CurrentWorkspace
from selffix.views.web.shapes import Edit, Hint, Why

Id = Annotated[str, Path(description="An id, or the start of one.")]
_UNSOLVED: tuple[TicketState, ...] = ("open", "drafting", "proposed", "stuck")
_NO_REASON, _NO_HINT = Why(), Hint()
# Only for the description: the door has checked the token before any route runs.
NEEDS_TOKEN = Depends(HTTPBearer(auto_error=False))


class AsciiJson(JSONResponse):
    def render(self, content: object) -> bytes:
        """Escaped, as a log may hold half of a surrogate pair, which UTF-8 cannot."""
        return json.dumps(content).encode()


router = APIRouter(
    prefix="/api",
    dependencies=[NEEDS_TOKEN],
    default_response_class=AsciiJson,
    responses={
        "4XX": {"model": shapes.Failure, "description": "Not allowed, not found or refused"},
        503: {"model": shapes.Failure, "description": "The store, sandbox or reload failed"},
    },
)


def _gives(shape: type) -> dict[str, Any]:
    """Described but not passed through the shape, so that the JSON is the command line's own."""
    return {"response_model": None, "responses": {200: {"model": shape}}}


@router.get("/proposals", **_gives(shapes.Proposals))
def list_proposals(
    workspace: CurrentWorkspace,
    state: Annotated[tuple[Literal[State, "all"], ...], Query()] = ("pending",),
) -> Json:
    """By default the queue, worst first. With any other `state`, oldest first."""
    return {"proposals": queries.proposals(workspace, *_chosen(state))}


@router.get("/proposals/{id}", **_gives(shapes.ProposalInFull))
def show_proposal(workspace: CurrentWorkspace, id: Id) -> Json:
    """Its evidence, its diff, what each check found, and its timeline."""
    return queries.proposal(workspace, id)


@router.post("/proposals/{id}/approve", **_gives(shapes.ProposalInFull))
def approve(workspace: CurrentWorkspace, by: CurrentReviewer, id: Id) -> Json:
    """Swap it in, reload the host and start probation. Repeating it changes nothing."""
    return queries.proposal(workspace, actions.approve(workspace, id, by.name).queued_id)


@router.post("/proposals/{id}/reject", **_gives(shapes.ProposalInFull))
def reject(
    workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Why = _NO_REASON
) -> Json:
    """Turn it down. Another is drafted if the incident's allowance has room."""
    return queries.proposal(
        workspace, actions.reject(workspace, id, by.name, body.reason).queued_id
    )


@router.post("/proposals/{id}/rollback", **_gives(shapes.ProposalInFull))
def rollback(
    workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Why = _NO_REASON
) -> Json:
    """Put back the file that it replaced."""
    undone = actions.roll_back(workspace, id, by.name, body.reason)
    return queries.proposal(workspace, undone.queued_id)


@router.post("/proposals/{id}/redraft", **_gives(shapes.ProposalInFull))
def redraft(
    workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Hint = _NO_HINT
) -> Json:
    """Turn it down, and ask for another draft with a fresh allowance."""
    return queries.proposal(workspace, actions.redraft(workspace, id, by.name, body.hint).queued_id)


@router.post("/proposals/{id}/edit", **_gives(shapes.ProposalInFull))
def edit(workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Edit) -> Json:
    """Check your own version, and queue it in this one's place. The answer is the new proposal."""
    return queries.proposal(workspace, edits.edit(workspace, id, by.name, body.content).queued_id)


@router.get("/incidents", **_gives(shapes.Incidents))
def list_incidents(
    workspace: CurrentWorkspace,
    state: Annotated[tuple[Literal[TicketState, "all"], ...], Query()] = _UNSOLVED,
) -> Json:
    """By default the unsolved ones. The worst come first."""
    return {"incidents": queries.incidents(workspace, *_chosen(state))}


@router.get("/incidents/{id}", **_gives(shapes.IncidentInFull))
def show_incident(workspace: CurrentWorkspace, id: Id) -> Json:
    """How it stands, and its timeline."""
    return queries.incident(workspace, id)


@router.post("/incidents/{id}/retry", **_gives(shapes.Incidents))
def retry(workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Hint = _NO_HINT) -> Json:
    """Ask for another draft, with a fresh allowance."""
    ticket = actions.retry(workspace, id, by.name, body.hint)
    return {"incidents": [Public(workspace.settings).ticket(ticket)] if ticket else []}


@router.post("/incidents/{id}/dismiss", **_gives(shapes.Incidents))
def dismiss(
    workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Why = _NO_REASON
) -> Json:
    """Close an incident that you know to be over. It opens again if it recurs."""
    ticket = actions.dismiss(workspace, id, by.name, body.reason)
    return {"incidents": [Public(workspace.settings).ticket(ticket)]}


@router.get("/status", **_gives(shapes.Status))
def status(workspace: CurrentWorkspace) -> Json:
    """How the sidecar and each skill stand, what is unsolved, and what was spent."""
    return health_json(assess(workspace), workspace.settings)


@router.get("/report", **_gives(Report))
def report(workspace: CurrentWorkspace, since: str = "7d") -> Json:
    """What broke, what healed and what needs a person, since a date or for 36h, 7d or so."""
    seconds = seconds_since(since, workspace.clock.time())
    return compile_report(workspace.local, seconds).model_dump(mode="json")


@router.post("/pause", **_gives(shapes.Paused))
def pause(workspace: CurrentWorkspace, by: CurrentReviewer) -> Json:
    """Stop drafting and applying. Logs are still read, and regressions still rolled back."""
    actions.set_paused(workspace, True, by.name)
    return {"paused": True}


@router.post("/resume", **_gives(shapes.Paused))
def resume(workspace: CurrentWorkspace, by: CurrentReviewer) -> Json:
    """Undo a pause."""
    actions.set_paused(workspace, False, by.name)
    return {"paused": False}


def _chosen(states: tuple[Any, ...]) -> tuple[Any, ...]:
    return () if "all" in states else states
