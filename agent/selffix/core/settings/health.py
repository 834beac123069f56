from pathlib import Path

from pydantic import PositiveFloat, PositiveInt

from selffix.core.settings.base import Section


class Health(Section):
    window_s: PositiveFloat = 86_400
    """A skill's calls, error rate and p95 are those of this long."""
    stall_s: PositiveFloat = 60
    """A loop has stalled once it has missed three rounds and this much more time has passed."""
    log: Path = Path("selffix.jsonl")
    """selffix's own log. A relative path starts in the state folder."""
    log_bytes: PositiveInt = 5_000_000
    """At this size it is rotated."""
