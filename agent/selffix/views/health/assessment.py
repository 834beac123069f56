"""Assess health, once for `status`, `doctor`, the page, the API and the metrics."""

import math
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from selffix.core.errors import UnavailableError
from selffix.core.records.proposals import OPEN
from selffix.core.records.pulse import LoopStatus, Pulse, pulse_file
from selffix.detect.diagnose.grouping import impact
from selffix.store.budget import budget_status
from selffix.store.workspace import Workspace
from selffix.views.health import reasons
from selffix.views.health.records import (
    Health,
    LoopHealth,
    LoopState,
    Reason,
    SidecarHealth,
    SidecarState,
    StoredHealth,
)
from selffix.views.health.skills import skills_health

STORE_ERRORS = (UnavailableError, ValidationError)


def assess(workspace: Workspace) -> Health:
    """Return the health of the sidecar and the skills, changing nothing.

    A store that cannot be read is a reason in the result, not an error.
    """
    try:
        return _health(workspace, _read(workspace))
    except STORE_ERRORS as error:
        return without_store(workspace, error)


def without_store(workspace: Workspace, error: Exception) -> Health:
    """Return the health when the store cannot be read, with `error` as the reason."""
    damaged = f"the store in {workspace.settings.state_dir} holds a damaged record"
    detail = damaged if isinstance(error, ValueError) else str(error)
    return _health(workspace, StoredHealth(), reasons.sidecar_reason("down", "store", detail))


def _read(workspace: Workspace) -> StoredHealth:
    with workspace.store.read() as tx:
        unsolved = sorted(tx.tickets.unsolved(), key=lambda t: impact(t.incident))
        tickets = [ticket for ticket in unsolved if not ticket.dismissal]
        proposals = tx.proposals.all(*OPEN)
        return StoredHealth(
            paused=tx.paused,
            skills=skills_health(tx, workspace.settings, tickets, proposals),
            incidents=tuple(tickets),
            dismissed=tuple(ticket for ticket in unsolved if ticket.dismissal),
            proposals=tuple(proposals),
            spent_today=tx.spending.today(),
            budget=budget_status(tx, workspace.settings),
        )


def _health(workspace: Workspace, stored: StoredHealth, *known: Reason) -> Health:
    settings, watching = workspace.settings, workspace.watched
    sidecar = sidecar_health(workspace, watching=watching, paused=stored.paused)
    found = (*reasons.of_sidecar(sidecar, stored, settings), *reasons.of_skills(stored, settings))
    return Health(
        **dict(stored),
        time=datetime.fromtimestamp(workspace.clock.time(), UTC),
        window_s=settings.health.window_s,
        watching=watching,
        sidecar=sidecar,
        reasons=(*known, *found),
    )


def sidecar_health(workspace: Workspace, *, watching: bool, paused: bool) -> SidecarHealth:
    """Return the state of the sidecar and its loops, from the status file that it writes."""
    alive: SidecarState = "paused" if paused else "running"
    pulse = _read_pulse(workspace)
    if pulse is None or (watching and pulse.stopped is not None):
        return SidecarHealth(state=alive if watching else "never-started")
    now = math.inf if watching and _is_frozen(pulse.pid) else workspace.clock.monotonic()
    loops = tuple(
        LoopHealth(
            name=tick.name,
            state=_loop_state(tick, now) if watching else "stopped",
            period_s=tick.period_s,
            last_tick=_date(tick.last_tick),
            troubles=tick.troubles,
        )
        for tick in pulse.loops
    )
    if watching:
        state = "stalled" if any(loop.state == "stalled" for loop in loops) else alive
    else:
        state = "dead" if pulse.stopped is None else "stopped"
    started, stopped = _date(pulse.started), _date(pulse.stopped)
    return SidecarHealth(state=state, pid=pulse.pid, started=started, stopped=stopped, loops=loops)


def _loop_state(tick: LoopStatus, now: float) -> LoopState:
    if now > tick.stalls_at:
        return "stalled"
    if tick.troubles:
        return "failing"
    return "starting" if tick.last_tick is None else "ok"


def _is_frozen(pid: int) -> bool:
    """Stopped by a signal, where /proc tells: none of its loops will be in time."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return False
    return stat.rpartition(b") ")[2].startswith(b"T")


def _read_pulse(workspace: Workspace) -> Pulse | None:
    try:
        return Pulse.model_validate_json(pulse_file(workspace.settings.state_dir).read_bytes())
    except (OSError, ValidationError):
        return None


def _date(stamp: float | None) -> datetime | None:
    return None if stamp is None else datetime.fromtimestamp(stamp, UTC)
