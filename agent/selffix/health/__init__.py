"""How the sidecar and the skills stand. `status` and `doctor` both show this."""

from selffix.health.assessment import assess
from selffix.health.public import health_json
from selffix.health.records import Health
from selffix.health.snapshot import snapshot

__all__ = ["Health", "assess", "health_json", "snapshot"]
