"""The status file of a running sidecar, which health checks read."""

from pathlib import Path

from selffix.core.records.base import Record


class LoopStatus(Record):
    """The timing and the last errors of one of the sidecar's background loops."""

    name: str
    period_s: float
    last_tick: float | None
    """When a round last ended, well or not."""
    stalls_at: float
    """On the machine's monotonic clock, which neither a new date nor a suspension moves."""
    troubles: tuple[str, ...]
    """What failed in the last round."""


class Pulse(Record):
    """A sidecar's process and loops. It is a file, so that it outlives trouble with the store."""

    pid: int
    started: float
    stopped: float | None
    """Set by a clean stop only."""
    loops: tuple[LoopStatus, ...]


def pulse_file(state_dir: Path) -> Path:
    """Return the path of the status file."""
    return state_dir / "pulse.json"
