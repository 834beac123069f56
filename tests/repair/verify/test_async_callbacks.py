"""AppDaemon 4.5.13 printed the log from the app. Only its paths are changed."""

import pytest

from selffix.core.settings import Settings
from selffix.detect.diagnose.grouping import summarise
from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import events_of
from tests.repair.verify.support import verified
from tests.support import ROOT

HOSTS = ROOT / "tests/hosts/hooks"
APP = (HOSTS / "appdaemon_async_app.txt").read_text()
NAMESAKE = "\n\nclass Shed(hass.Hass):\n    async def on_ring(self, *args):\n        return 1\n"


@pytest.mark.parametrize(
    ("function", "was", "now"),
    [
        ("on_ring", 'data["door"]', 'data.get("door", "light.porch")'),
        ("on_light", "if float(new)", 'if new != "unavailable" and float(new)'),
        ("on_timer", 'kwargs["minutes"] / 60', 'len(kwargs["minutes"]) / 60'),
    ],
)
def test_an_async_callback_is_replayed(tmp_path, function, was, now):
    (tmp_path / "porch.py").write_text(APP + NAMESAKE)
    (tmp_path / "apps.yaml").write_text("porch: {module: porch, class: Porch}")
    found = summarise(events_of(tmp_path, "appdaemon", HOSTS / "appdaemon_async_log.txt"))
    [incident] = [it for it in found.incidents if it.function == function]
    assert [call.function for call in incident.inputs] == [f"Porch.{function}"]
    snapshot = snapshot_of(
        Catalog(Settings(skills=tmp_path, host="appdaemon")), "porch.py", incident
    )
    assert verified(snapshot, snapshot.original.replace(was, now)).proof == "reproduced"
