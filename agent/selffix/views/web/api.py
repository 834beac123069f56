"""The JSON API. Each route calls what the command of the same name does."""

import json
import logging
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from selffix.core.records.incidents import Diagnosis
from selffix.core.records.proposals import State
from selffix.core.records.tickets import UNSOLVED, TicketState
from selffix.core.wording import Json, seconds_since
from selffix.review import actions
from selffix.review.reports import open_report
from selffix.skills.catalog import Catalog
from selffix.views import queries
from selffix.views.health import health_json
from selffix.views.public_json import PublicJson
from selffix.views.report.build import compile_report
from selffix.views.report.records import Report
from selffix.views.web import schemas
from selffix.views.web.access import CurrentQueue, CurrentReviewer, CurrentWorkspace
from selffix.views.web.schemas import Dismiss, Edit, Hint, OwnDraft, Rejection, Why, WrongAnswer

Id = Annotated[str, Path(description="An id, or the start of one.")]
_NO_REASON, _NO_HINT, _FOR_GOOD, _PLAINLY = Why(), Hint(), Dismiss(), Rejection()
# Only for the description: the middleware has checked the token before any route runs.
NEEDS_TOKEN = Depends(HTTPBearer(auto_error=False))


class AsciiJson(JSONResponse):
    """A JSON response in ASCII, as a log may hold half a surrogate pair, which UTF-8 cannot."""

    def render(self, content: object) -> bytes:
        """Encode the content."""
        return json.dumps(content).encode()


log = logging.getLogger("selffix")
router = APIRouter(
    prefix="/api",
    dependencies=[NEEDS_TOKEN],
    default_response_class=AsciiJson,
    responses={
        "4XX": {"model": schemas.Failure, "description": "Not allowed, not found or refused"},
        503: {"model": schemas.Failure, "description": "The store, sandbox or reload failed"},
    },
)


def _gives(schema: type) -> dict[str, Any]:
    """Described but not passed through the schema, so that the JSON is the command line's own."""
    return {"response_model": None, "responses": {200: {"model": schema}}}


@router.get("/proposals", **_gives(schemas.Proposals))
def list_proposals(
    workspace: CurrentWorkspace,
    state: Annotated[tuple[Literal[State, "all"], ...], Query()] = ("pending",),
) -> Json:
    """By default the queue, worst first. With any other `state`, oldest first."""
    return {"proposals": queries.proposals(workspace, *_chosen(state))}


@router.post("/proposals", **_gives(schemas.ProposalInFull))
def propose(queue: CurrentQueue, by: CurrentReviewer, body: OwnDraft) -> Json:
    """Check your own draft, with its test, and queue it unless it is rejected."""
    from selffix.review.check import own_draft  # An idle sidecar holds no verifier.

    draft = own_draft(Catalog(queue.local.settings), body.draft, body.file, body.test)
    no_logs = Diagnosis(incidents=[], calls=[])
    proposal = queue.propose(draft, no_logs, body.incident, by.name, log.warning)
    return queries.proposal(queue.workspace, proposal.queued_id)


@router.get("/proposals/{id}", **_gives(schemas.ProposalInFull))
def show_proposal(workspace: CurrentWorkspace, id: Id) -> Json:
    """Its evidence, its diff, what each check found, and its timeline."""
    return queries.proposal(workspace, id)


@router.post("/proposals/{id}/approve", **_gives(schemas.ProposalInFull))
def approve(queue: CurrentQueue, by: CurrentReviewer, id: Id) -> Json:
    """Swap it in, reload the host and start probation. Repeating it changes nothing."""
    return queries.proposal(queue.workspace, queue.approve(id, by.name).queued_id)


@router.post("/proposals/{id}/reject", **_gives(schemas.ProposalInFull))
def reject(queue: CurrentQueue, by: CurrentReviewer, id: Id, body: Rejection = _PLAINLY) -> Json:
    """Turn it down. Unless its incident is dismissed, another is drafted within the allowance."""
    also = actions.Dismiss(body.length) if body.dismiss or body.length is not None else None
    return queries.proposal(queue.workspace, queue.reject(id, by.name, body.reason, also).queued_id)


@router.post("/proposals/{id}/confirm", **_gives(schemas.ProposalInFull))
def confirm(queue: CurrentQueue, by: CurrentReviewer, id: Id) -> Json:
    """Say that you have seen an applied fix work. It becomes healed, in your name."""
    return queries.proposal(queue.workspace, queue.confirm(id, by.name).queued_id)


@router.post("/proposals/{id}/rollback", **_gives(schemas.ProposalInFull))
def rollback(queue: CurrentQueue, by: CurrentReviewer, id: Id, body: Why = _NO_REASON) -> Json:
    """Put back the file that it replaced."""
    undone = queue.roll_back(id, by.name, body.reason)
    return queries.proposal(queue.workspace, undone.queued_id)


@router.post("/proposals/{id}/redraft", **_gives(schemas.ProposalInFull))
def redraft(queue: CurrentQueue, by: CurrentReviewer, id: Id, body: Hint = _NO_HINT) -> Json:
    """Turn it down, and ask for another draft with a fresh allowance."""
    return queries.proposal(queue.workspace, queue.redraft(id, by.name, body.hint).queued_id)


@router.post("/proposals/{id}/edit", **_gives(schemas.ProposalInFull))
def edit(queue: CurrentQueue, by: CurrentReviewer, id: Id, body: Edit) -> Json:
    """Check your own version, and queue it in this one's place. The answer is the new proposal."""
    return queries.proposal(
        queue.workspace, queue.edit(id, by.name, body.content, log.warning, body.others).queued_id
    )


@router.get("/incidents", **_gives(schemas.Incidents))
def list_incidents(
    workspace: CurrentWorkspace,
    state: Annotated[tuple[Literal[TicketState, "all"], ...], Query()] = UNSOLVED,
) -> Json:
    """By default the unsolved ones that are not dismissed. The worst come first."""
    return {"incidents": queries.incidents(workspace, *_chosen(state))}


@router.post("/incidents", **_gives(schemas.Incidents))
def open_incident(queue: CurrentQueue, by: CurrentReviewer, body: WrongAnswer) -> Json:
    """Report a wrong answer that raised nothing. A test must be one that the skill fails."""
    ticket = open_report(queue.local, body.file, body.says, body.test, by.name, log.warning)
    return {"incidents": [PublicJson(queue.local.settings).ticket(ticket)]}


@router.get("/incidents/{id}", **_gives(schemas.IncidentInFull))
def show_incident(workspace: CurrentWorkspace, id: Id) -> Json:
    """How it stands, and its timeline."""
    return queries.incident(workspace, id)


@router.post("/incidents/{id}/retry", **_gives(schemas.Incidents))
def retry(workspace: CurrentWorkspace, by: CurrentReviewer, id: Id, body: Hint = _NO_HINT) -> Json:
    """Ask for another draft, with a fresh allowance. It brings back one that is dismissed."""
    ticket = actions.retry(workspace, id, by.name, body.hint)
    return {"incidents": [PublicJson(workspace.settings).ticket(ticket)] if ticket else []}


@router.post("/incidents/{id}/dismiss", **_gives(schemas.Incidents))
def dismiss(queue: CurrentQueue, by: CurrentReviewer, id: Id, body: Dismiss = _FOR_GOOD) -> Json:
    """Put it aside, for a time or for good. It is still counted, and `retry` brings it back."""
    ticket = queue.dismiss(id, by.name, body.reason, body.length)
    return {"incidents": [PublicJson(queue.workspace.settings).ticket(ticket)]}


@router.get("/status", **_gives(schemas.Status))
def status(queue: CurrentQueue) -> Json:
    """How the sidecar and each skill stand, what is unsolved, and what was spent."""
    return health_json(queue.health(), queue.workspace.settings)


@router.get("/report", **_gives(Report))
def report(queue: CurrentQueue, since: str = "7d") -> Json:
    """What broke, what healed and what needs a person, since a date or for 36h, 7d or so."""
    seconds = seconds_since(since, queue.workspace.clock.time())
    return compile_report(queue.local, seconds).model_dump(mode="json")


@router.post("/pause", **_gives(schemas.Paused))
def pause(workspace: CurrentWorkspace, by: CurrentReviewer) -> Json:
    """Stop drafting and applying. Logs are still read, and regressions still rolled back."""
    actions.set_paused(workspace, True, by.name)
    return {"paused": True}


@router.post("/resume", **_gives(schemas.Paused))
def resume(workspace: CurrentWorkspace, by: CurrentReviewer) -> Json:
    """Undo a pause."""
    actions.set_paused(workspace, False, by.name)
    return {"paused": False}


def _chosen(states: tuple[Any, ...]) -> tuple[Any, ...]:
    return () if "all" in states else states
