"""One proposal, and what a reviewer can do with it."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from selffix import review
from selffix.diagnose import impact
from selffix.errors import RefusedError, SelffixError, UnavailableError
from selffix.public import Json, Public
from selffix.records.proposals import APPLIED, Fix, Proposal
from selffix.review import drafts, reading
from selffix.store import Ledger
from selffix.web.access import CurrentReviewer, CurrentWorkspace
from selffix.web.failures import described
from selffix.web.pages.diffs import BOM, compare
from selffix.web.pages.rendering import render
from selffix.workspace import Workspace

router = APIRouter(prefix="/proposals/{id}")
Text = Annotated[str, Form()]

_LEADS_TO = {
    "approve": APPLIED,
    "reject": ("rejected",),
    "redraft": ("rejected",),
    "rollback": ("rolled-back",),
    "edit": ("pending",),
    "revert": ("pending",),
}


@router.get("")
def proposal(request: Request, id: str, did: str = "") -> Response:
    return _page(request, id, did=did)


@router.post("/approve")
def approve(request: Request, space: CurrentWorkspace, who: CurrentReviewer, id: str) -> Response:
    return _act(request, id, "approve", lambda: review.approve(space, id, who.name))


@router.post("/reject")
def reject(
    request: Request, space: CurrentWorkspace, who: CurrentReviewer, id: str, reason: Text = ""
) -> Response:
    return _act(request, id, "reject", lambda: review.reject(space, id, who.name, reason.strip()))


@router.post("/redraft")
def redraft(
    request: Request, space: CurrentWorkspace, who: CurrentReviewer, id: str, hint: Text = ""
) -> Response:
    return _act(request, id, "redraft", lambda: review.redraft(space, id, who.name, hint.strip()))


@router.post("/rollback")
def roll_back(
    request: Request, space: CurrentWorkspace, who: CurrentReviewer, id: str, reason: Text = ""
) -> Response:
    why = reason.strip()
    return _act(request, id, "rollback", lambda: review.roll_back(space, id, who.name, why))


@router.get("/edit")
def editor(request: Request, id: str) -> Response:
    return _editor(request, id)


@router.post("/edit")
def edit(
    request: Request, space: CurrentWorkspace, who: CurrentReviewer, id: str, content: Text = ""
) -> Response:
    try:
        made = drafts.edit(space, id, who.name, content)
    except drafts.DraftRejectedError as error:
        findings = Public(space.settings).verdict(error.verdict)["findings"]
        return _editor(request, id, content, 409, findings=findings)
    except SelffixError as error:
        status, problem = refusal(space, error)
        return _editor(request, id, content, status, problem)
    if made.queued_id.startswith(id):
        return _editor(request, id, content, 409, "this is the proposal's text, with no change")
    return after(made, "edit")


def after(proposal: Proposal, action: str) -> Response:
    return RedirectResponse(f"/proposals/{proposal.id}?did={action}", 303)


def refusal(workspace: Workspace, error: SelffixError) -> tuple[int, str]:
    status, _, message = described(error)
    return status, Public(workspace.settings).mask(message)


def _act(request: Request, id: str, name: str, action: Callable[[], Proposal]) -> Response:
    try:
        return after(action(), name)
    except (RefusedError, UnavailableError) as error:
        status, problem = refusal(request.app.state.workspace, error)
        return _page(request, id, status, problem=problem)


def _page(
    request: Request, id: str, status: int = 200, did: str = "", problem: str = ""
) -> Response:
    workspace: Workspace = request.app.state.workspace
    shown = reading.proposal(workspace, id)
    with workspace.store.read() as ledger:
        fix, waiting = ledger.proposals.get(id).fix, _waiting(ledger)
    noted = frozenset(it["line"] for it in shown["findings"] if it["line"])
    decisions = (it for it in shown["timeline"] if it["event"] in ("applying", "rejected"))
    rivals = (it.id for it in waiting if it.fix.skill_file == fix.skill_file)
    return render(
        request,
        "proposal.html",
        status,
        p=shown,
        cause=shown["explanation"] or _where_it_fails(workspace, fix),
        diff=compare(fix.file, fix.original, fix.content, noted),
        applied=shown["state"] in APPLIED,
        did=did if shown["state"] in _LEADS_TO.get(did, ()) else "",
        decider=next(reversed([it["actor"] for it in decisions]), None),
        successor=next((other for other in rivals if other != shown["id"]), None),
        problem=problem,
        **_neighbours([it.queued_id for it in waiting], shown["id"]),
    )


def _where_it_fails(workspace: Workspace, fix: Fix) -> str:
    """For a draft that comes with no explanation, as a model's does."""
    incident, mask = fix.incident, Public(workspace.settings).mask
    if not incident.line:
        return ""
    mask(fix.original)  # So that a secret in the source is known when the log repeats it.
    code = f", on `{incident.source_line.strip()}`" if incident.source_line else ""
    return mask(f"`{incident.function or incident.file}` fails at line {incident.line}{code}.")


def _waiting(ledger: Ledger) -> list[Proposal]:
    """In the queue's order."""

    def rank(proposal: Proposal) -> tuple[int, ...]:
        ticket = ledger.tickets.get(proposal.fix.incident.id)
        return impact(ticket.incident if ticket else proposal.fix.incident)

    return sorted(ledger.proposals.all("pending"), key=rank)


def _neighbours(ids: list[str], id: str) -> Json:
    at = ids.index(id) if id in ids else -1
    return {
        "place": at + 1,
        "previous": ids[at - 1] if at > 0 else None,
        "following": ids[at + 1] if at + 1 < len(ids) else None,
    }


def _editor(
    request: Request,
    id: str,
    text: str | None = None,
    status: int = 200,
    problem: str = "",
    findings: list[Json] | None = None,
) -> Response:
    shown = reading.proposal(request.app.state.workspace, id)
    text = shown["content"].removeprefix(BOM) if text is None else text
    values = {"text": text, "problem": problem, "findings": findings or []}
    return render(request, "edit.html", status, p=shown, **values)
