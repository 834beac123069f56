"""The queue: what waits, what is on trial and what is past."""

from typing import get_args

from fastapi import APIRouter, Request, Response

from selffix.core.errors import UsageError
from selffix.core.records.incidents import Severity
from selffix.core.records.proposals import ON_TRIAL, OPEN, State
from selffix.core.wording import Json
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.health.assessment import sidecar_health
from selffix.views.public_json import PublicJson
from selffix.views.web.access import CurrentWorkspace
from selffix.views.web.pages.rendering import paged, render

router = APIRouter()

_TABS: dict[str, tuple[State, ...]] = {
    "pending": ("pending",),
    "on-trial": ("applying", *ON_TRIAL),
    "past": tuple(state for state in get_args(State) if state not in OPEN),
}
_SEARCHED = ("id", "incident", "skill", "file", "summary", "cause", "note")


@router.get("/")
def queue(
    request: Request,
    workspace: CurrentWorkspace,
    state: str = "pending",
    severity: str = "",
    source: str = "",
    verdict: str = "",
    q: str = "",
    page: int = 1,
) -> Response:
    """Show one tab of the queue, filtered and searched."""
    tab = next((name for name, states in _TABS.items() if state in (name, *states)), None)
    if tab is None:
        raise UsageError("usage", f"no proposal can be in the state {state!r}")
    found = queries.proposals(workspace, *(it for it in _TABS[tab] if state in (tab, it)))
    wanted = {"severity": severity, "source": source, "verdict": verdict}
    matching = [it for it in found if _matches(it, wanted, q)]
    return render(
        request,
        "queue.html",
        page=paged(matching if tab == "pending" else matching[::-1], page),
        tabs=_TABS,
        tab=tab,
        wanted=wanted | {"state": state, "q": q},
        filtered=any((*wanted.values(), q, state != tab)),
        severities=get_args(Severity),
        troubles=_troubles(workspace),
    )


def _matches(proposal: Json, wanted: dict[str, str], search: str) -> bool:
    text = " ".join(proposal[name] or "" for name in _SEARCHED).casefold()
    alike = all(value in ("", proposal[name]) for name, value in wanted.items())
    return alike and all(word in text for word in search.casefold().split())


def _troubles(workspace: Workspace) -> list[str]:
    """An empty queue is no good news while a log cannot be read."""
    loops = sidecar_health(workspace, watching=True, paused=False).loops
    mask = PublicJson(workspace.settings).mask
    return [mask(trouble) for loop in loops for trouble in loop.troubles]
