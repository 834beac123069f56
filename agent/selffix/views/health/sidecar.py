"""The sidecar's state, from its lock and its pulse. Neither needs the store."""

import math
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from selffix.core.records.pulse import Pulse, Tick, pulse_file
from selffix.store.workspace import Workspace
from selffix.views.health.records import LoopHealth, LoopState, SidecarHealth, SidecarState


def sidecar_health(workspace: Workspace, *, watching: bool, paused: bool) -> SidecarHealth:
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


def _loop_state(tick: Tick, now: float) -> LoopState:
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
