"""How the sidecar and the skills stand. `status` and `doctor` both show this."""

from selffix.views.health.assessment import assess
from selffix.views.health.public import health_json
from selffix.views.health.records import Health

__all__ = ["Health", "assess", "health_json"]
