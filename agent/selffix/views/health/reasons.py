"""The reasons why health is not `ok`, in words."""

from collections.abc import Iterator

from selffix.core.settings import Settings
from selffix.core.wording import counted, some
from selffix.views.health.records import Reason, SidecarHealth, SkillState, State, StoredHealth

_NOT_RUNNING = {
    "never-started": "`selffix watch` has not been started",
    "stopped": "`selffix watch` was stopped",
    "dead": "`selffix watch` died without stopping cleanly; start it again",
}
_UNWELL: dict[SkillState, str] = {
    "quarantined": "in quarantine",
    "failing": "failing",
    "outage": "affected by an outage",
    "degrading": "degrading",
    "drifted": "overwritten since a fix healed it",
}


def sidecar_reason(state: State, code: str, detail: str) -> Reason:
    """Return a reason that concerns selffix itself."""
    return Reason(about="sidecar", state=state, code=code, detail=detail)


def of_sidecar(
    sidecar: SidecarHealth, stored: StoredHealth, settings: Settings
) -> Iterator[Reason]:
    """Yield what is wrong with the sidecar: stopped, stalled, failing or held back."""
    if sidecar.state in _NOT_RUNNING:
        yield sidecar_reason("down", sidecar.state, _NOT_RUNNING[sidecar.state])
    elif not sidecar.loops:
        detail = f"`selffix watch` runs, but has no pulse in {settings.state_dir}"
        yield sidecar_reason("degraded", "no-pulse", f"{detail}; does it use another --state?")
    if stalled := [loop.name for loop in sidecar.loops if loop.state == "stalled"]:
        detail = f"`selffix watch` (pid {sidecar.pid}) has stalled in {some(stalled)}; restart it"
        yield sidecar_reason("down", "stalled", detail)
    for loop in sidecar.loops:
        if loop.state == "failing":
            yield sidecar_reason(
                "degraded", "loop", f"the {loop.name} loop fails: {some(loop.troubles)}"
            )
    yield from of_limits(stored)


def of_limits(stored: StoredHealth) -> Iterator[Reason]:
    """Yield what holds repairs back: a pause, or a spent budget."""
    if stored.paused:
        yield sidecar_reason("degraded", "paused", "repairs are paused; `selffix resume` goes on")
    for cap in stored.budget.caps if stored.budget else ():
        if cap.breached:
            yield sidecar_reason("degraded", "budget", cap.describe())


def of_skills(stored: StoredHealth, settings: Settings) -> Iterator[Reason]:
    """Yield what is wrong with the skills."""
    for code, detail in _skills_troubles(stored, settings):
        yield Reason(about="skills", state="degraded", code=code, detail=detail)


def _skills_troubles(stored: StoredHealth, settings: Settings) -> Iterator[tuple[str, str]]:
    if not settings.skills.is_dir():
        yield "no-skills-folder", f"{settings.skills} does not exist; name it with --skills"
    for state, words in _UNWELL.items():
        if names := [skill.name for skill in stored.skills if skill.state == state]:
            many = counted(len(names), "skill is", "skills are")
            yield state, f"{many} {words}: {some(names)}"
    for ticket in stored.incidents:
        if ticket.incident.kind == "silent":
            yield "silent", ticket.incident.summary
