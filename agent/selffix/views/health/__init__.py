"""How the sidecar and the skills stand. `status` and `doctor` both show this."""

from selffix.views.health.assessment import assess
from selffix.views.health.records import Health, health_json

__all__ = ["Health", "assess", "health_json"]
