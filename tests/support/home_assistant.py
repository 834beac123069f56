"""A real Home Assistant, with a custom integration that polls a boiler on loopback."""

import json
import shutil
import sys
from urllib.parse import urlencode

import pytest

from tests.support import CASES
from tests.support.site import PATIENCE_S, until

URL = "http://127.0.0.1:8123"
STATUS = {"temperature": 61, "burning": True, "target": 65}
REPLY = {"boiler": {"status": STATUS}}
"""The coordinator reads `boiler`, and each of three platforms reads `status`."""
STATES = {
    "sensor.boiler_temperature": "61",
    "binary_sensor.boiler_burning": "on",
    "number.boiler_target": "65",
}
PASSWORD = "plum-tree-in-the-yard"
"""It is in secrets.yaml, and from there gets into .storage."""

FAULTS = CASES / "home_assistant/faults"
"""Integrations with a fault each, their configuration, and the log of a real run of them."""
BLAMED = {
    ("unparsable/__init__.py", 1, "syntax"),
    ("removed_name/__init__.py", None, "load"),
    ("removed_in_yaml/const.py", 1, "load"),
    ("removed_in_platform/sensor.py", 1, "load"),
    ("lacks_package/__init__.py", 1, "environment"),
    ("entry/__init__.py", 2, "runtime"),
    ("component/__init__.py", 2, "runtime"),
    ("declines/__init__.py", None, "runtime"),
    ("yaml_platform/sensor.py", 2, "runtime"),
    ("poller/__init__.py", 8, "runtime"),
    ("wrapper/__init__.py", None, "runtime"),
    ("offline/__init__.py", None, "environment"),
    ("entities/sensor.py", 12, "runtime"),
    ("entities/sensor.py", 20, "runtime"),
    ("entities/sensor.py", None, "runtime"),
    ("entities/sensor.py", 29, "warning"),
    ("action/__init__.py", 3, "runtime"),
    ("blocking/__init__.py", 6, "warning"),
    ("blocking/__init__.py", 8, "warning"),
    ("blocking/__init__.py", 14, "warning"),
    ("blocking/__init__.py", 14, "runtime"),
    ("deprecated/__init__.py", 6, "warning"),
    ("deprecated/__init__.py", 7, "warning"),
    ("deprecated/__init__.py", 8, "warning"),
    ("deprecated/sensor.py", None, "runtime"),
    ("threads/__init__.py", 2, "warning"),
    ("threads/__init__.py", 2, "runtime"),
}

_CONFIGURATION = """\
http:
  server_host: 127.0.0.1
api:
logger:
  logs: {homeassistant.setup: info}
boiler:
  url: http://127.0.0.1:8000/status.json
  password: !secret boiler_password
"""


class HomeAssistant:
    """Makes the site's folder a configuration folder, and sets selffix up for it.

    Change `site.skills`, `configuration` or the reply first, then `start`.
    """

    def __init__(self, site, namespace, python):
        self._site, self._namespace, self._python = site, namespace, python
        self._headers = {}
        self.configuration = site.folder / "configuration.yaml"
        self.configuration.write_text(_CONFIGURATION)
        (site.folder / "secrets.yaml").write_text(f"boiler_password: {PASSWORD}\n")
        site.skills = site.skills.rename(site.folder / "custom_components")
        site.log = site.log.rename(site.folder / "home-assistant.log")
        shutil.copytree(CASES / "home_assistant/boiler", site.skills / "boiler")
        site.configure(host="home-assistant", skills=site.skills.name, log=site.log.name)
        # Each sandbox job imports the host.
        site.configure(host_python=str(python), limits={"time_s": PATIENCE_S})
        self._served = site.folder / "boiler"
        self._served.mkdir()
        self.reply_with(REPLY)

    def reply_with(self, reply):
        """Change what the boiler answers."""
        staged = self._served / "staged"
        staged.write_text(json.dumps(reply))
        staged.replace(self._served / "status.json")

    def start(self, prefix=(), *, reloads=True):
        """Start `hass` behind the words of `prefix`, and make a restart selffix's reload step."""
        boiler = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", self._served]
        self._namespace.serve("boiler", boiler)
        hass = [self._python.with_name("hass"), "-c", self._site.folder, "--skip-pip"]
        self.service = self._namespace.serve("hass", [*prefix, *hass])
        if reloads:
            self._site.configure(reload=self.service.as_reload)
        until(lambda: self.api("onboarding"), every_s=0.5)
        self._sign_up()
        self.await_running()

    def restart(self):
        self.service.restart()
        self.await_running()

    def await_running(self):
        until(lambda: (self.api("core/state") or {}).get("state") == "RUNNING", every_s=0.5)

    def api(self, path, data=None):
        """Get a path of the REST API, or post `data` to it. None unless that succeeds."""
        body = None if data is None else json.dumps(data)
        status, text = self._namespace.fetch(f"{URL}/api/{path}", body, self._headers)
        return json.loads(text) if status in (200, 201) else None

    def states(self):
        """The states of the boiler's entities: `STATES`, when all is well."""
        found = self.api("states") or []
        return {it["entity_id"]: it["state"] for it in found if it["entity_id"] in STATES}

    def await_states(self, states=STATES):
        until(lambda: self.states() == states, every_s=0.5)

    def _sign_up(self):
        owner = {"name": "Pat", "username": "pat", "password": "dummy", "language": "en"}
        code = self.api("onboarding/users", owner | {"client_id": URL})["auth_code"]
        form = urlencode({"grant_type": "authorization_code", "code": code, "client_id": URL})
        _, text = self._namespace.fetch(f"{URL}/auth/token", form)
        self._headers = {"Authorization": f"Bearer {json.loads(text)['access_token']}"}


@pytest.fixture
def home_assistant(site, namespace, home_assistant_python):
    yield HomeAssistant(site, namespace, home_assistant_python)
    print(site.log.read_text()[-20_000:])
