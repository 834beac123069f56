"""What a running sidecar says of itself."""

from pathlib import Path

from selffix.records.base import Record


class Tick(Record):
    """One background loop."""

    name: str
    period_s: float
    patience_s: float
    """With no tick for this long, it has stalled."""
    last_tick: float | None = None
    """When a round last ended, well or not."""


class Pulse(Record):
    """It is kept in a file of its own, so that it outlives trouble with the store."""

    pid: int
    started: float
    stopped: float | None = None
    """Set by a clean stop only."""
    loops: tuple[Tick, ...] = ()
    troubles: dict[str, str]
    """What is failing now, by what was being done."""


def pulse_file(state_dir: Path) -> Path:
    return state_dir / "pulse.json"
