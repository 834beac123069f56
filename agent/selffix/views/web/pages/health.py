"""What `selffix status` says, with a chart for each skill."""

from collections import Counter, defaultdict
from typing import get_args

from fastapi import APIRouter, Request, Response

from selffix.core.records.drafts import ModelCall, Usage
from selffix.core.records.traffic import Traffic
from selffix.core.wording import Json
from selffix.skills.catalog import Catalog
from selffix.store.workspace import Workspace
from selffix.views.health import health_json
from selffix.views.health.records import SkillState
from selffix.views.web.access import CurrentQueue
from selffix.views.web.pages import charts
from selffix.views.web.pages.rendering import paged, render, render_bare

router = APIRouter()


@router.get("/health")
def health(
    request: Request, queue: CurrentQueue, state: str = "", q: str = "", page: int = 1
) -> Response:
    """Show the health page, with the skills filtered by state and by a search."""
    shown = health_json(queue.health(), queue.workspace.settings)
    if shown["budget"] is None:
        message = "; ".join(reason["detail"] for reason in shown["health"]["reasons"])
        return render_bare(request, "error.html", 503, title="Down", message=message)
    skills = paged([it for it in shown["skills"] if _matches(it, state, q)], page)
    counts = Counter(skill["state"] for skill in shown["skills"])
    return render(
        request,
        "health.html",
        h=shown,
        page=skills,
        states={name: counts[name] for name in get_args(SkillState)},
        spent=_spent(queue.workspace),
        wanted={"state": state, "q": q},
        charts=_charts(queue.local, [skill["file"] for skill in skills.items]),
        size=(charts.WIDTH, charts.HEIGHT),
    )


def _matches(skill: Json, state: str, search: str) -> bool:
    text = f"{skill['name']} {skill['file']}".casefold()
    return state in ("", skill["state"]) and search.strip().casefold() in text


def _spent(workspace: Workspace) -> dict[str, Usage]:
    """What the model calls for each skill have cost within the window, by the skill's file."""
    with workspace.store.read() as tx:
        since = tx.now - workspace.settings.health.window_s
        entries = tx.trail.between(since, tx.now, "model-call")
    catalog = Catalog(workspace.settings)
    spent: dict[str, Usage] = defaultdict(Usage)
    for entry in entries:
        if entry.file and (call := ModelCall.model_validate(entry.facts)).charged:
            cost = Usage(calls=1, tokens=call.tokens, usd=call.usd or 0)
            spent[catalog.skill_file(entry.file)] += cost
    return spent


def _charts(workspace: Workspace, skill_files: list[str]) -> dict[str, charts.Chart]:
    with workspace.store.read() as tx:
        since, until = tx.now - workspace.settings.health.window_s, tx.now
        hourly = tx.traffic.hourly(since)
        moves = tx.trail.between(since, until, "awaiting-reload", "probation", "rolled-back")
    catalog = Catalog(workspace.settings)
    hours: dict[str, list[tuple[float, Traffic]]] = defaultdict(list)
    for file, traffic in hourly.items():
        hours[catalog.skill_file(file)] += traffic
    swaps: dict[str, dict[tuple[str | None, str], float]] = defaultdict(dict)
    for move in moves:
        if move.file and move.proposal:
            key = move.proposal, "rollback" if move.event == "rolled-back" else "swap"
            swaps[catalog.skill_file(move.file)].setdefault(key, move.time.timestamp())
    marks = {file: [(at, kind) for (_, kind), at in swaps[file].items()] for file in skill_files}
    times = (time for file in skill_files for time, _ in (*hours[file], *marks[file]))
    since = charts.start_of(times, since, until)
    return {file: charts.chart(hours[file], marks[file], since, until) for file in skill_files}
