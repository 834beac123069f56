"""What a running sidecar says of itself."""

from pathlib import Path

from selffix.core.records.base import Record


class LoopStatus(Record):
    """One background loop."""

    name: str
    period_s: float
    last_tick: float | None
    """When a round last ended, well or not."""
    stalls_at: float
    """On the machine's monotonic clock, which neither a new date nor a suspension moves."""
    troubles: tuple[str, ...]
    """What failed in the last round."""


class Pulse(Record):
    """It is kept in a file of its own, so that it outlives trouble with the store."""

    pid: int
    started: float
    stopped: float | None
    """Set by a clean stop only."""
    loops: tuple[LoopStatus, ...]


def pulse_file(state_dir: Path) -> Path:
    return state_dir / "pulse.json"
