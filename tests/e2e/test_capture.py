"""A service changes its reply beside real hosts that `selffix run` has started."""

import json
import sys

import pytest

from tests.support.home_assistant import PASSWORD, STATES, STATUS
from tests.support.site import PATIENCE_S, until

APP = """import requests
from appdaemon.adbase import ADBase


class Boiler(ADBase):
    def initialize(self):
        self.api = self.get_ad_api()
        self.api.run_every(self.poll, "now", 1)

    def poll(self, **kwargs):
        response = requests.get(self.args["url"], timeout=5)
        response.raise_for_status()
        degrees = response.json()["temperature"]
        self.api.log(f"the water has {degrees} degrees")
"""
URL = "http://127.0.0.1:8000/it"
APPS = f"boiler: {{module: boiler, class: Boiler, url: '{URL}', password: {PASSWORD}}}"
APPDAEMON = """
appdaemon: {{latitude: 0, longitude: 0, elevation: 0, time_zone: UTC, app_dir: {folder}/skills}}
logs:
  main_log: {{filename: {folder}/host.log}}
  error_log: {{filename: {folder}/error.log}}
"""


def capturing(site, *logs):
    """Return the words that go before the host's command."""
    site.configure(log=[*logs, "captures.jsonl"])
    run = ["run", "--skills", site.skills, "--record", site.folder / "captures.jsonl", "--"]
    return [sys.executable, "-m", "selffix", *run]


def proposed(site, model, file, old, new):
    """Have the model answer the next incident with one replacement."""
    assert old in site.read(file)
    model.fix(site.read(file).replace(old, new))
    return lambda: until(site.pending)[0]


def ending(site, proposal):
    site.json("approve", proposal["id"])
    return site.end_probation(proposal["id"])


def test_beside_home_assistant_a_fix_heals_and_one_that_hides_does_not(site, home_assistant, model):
    home_assistant.start(capturing(site, site.log.name))
    home_assistant.await_states()
    site.use(model)
    site.configure(drafting={"attempts": 1})
    site.watch()

    file = "boiler/coordinator.py"
    pending = proposed(site, model, file, 'reply["boiler"]', 'reply["device"]')
    home_assistant.reply_with({"device": {"status": STATUS}})
    first = pending()
    assert (first["verdict"], first["proof"], first["values_from"]) == (
        "pass",
        "reproduced",
        ["host"],
    )
    assert "reply = {'device': {'status': {'temperature': 61," in model.prompts[0]
    assert len(site.incidents()) == 1
    assert ending(site, first) == "healed"
    home_assistant.await_states()

    file, old = "boiler/sensor.py", '["status"]["temperature"]'
    pending = proposed(site, model, file, old, '["status"].get("temperature")')
    moved = {name: it for name, it in STATUS.items() if name != "temperature"}
    home_assistant.reply_with({"device": {"status": moved | {"water": {"temperature": 61}}}})
    second = pending()
    assert (second["verdict"], second["proof"]) == ("caution", "loads")
    assert ending(site, second) == "unverified"
    home_assistant.await_states(STATES | {"sensor.boiler_temperature": "unknown"})
    assert PASSWORD not in (site.folder / "captures.jsonl").read_text() + "".join(model.prompts)


def test_three_platforms_are_proven_and_healed_by_one_proposal(site, home_assistant, model):
    for file in ("binary_sensor", "number", "sensor"):
        model.call("edit", path=f"boiler/{file}.py", old='["status"]', new='["state"]')
    model.call("submit", cause="The boiler renamed `status` to `state`.")
    model.call("stop", reason="done")
    prefix = capturing(site, site.log.name)
    site.use(model)
    site.watch()
    home_assistant.reply_with({"boiler": {"state": STATUS}})
    home_assistant.start(prefix)

    (proposal,) = until(site.pending)
    assert (len(site.incidents()), len(proposal["edits"])) == (1, 3)
    assert (proposal["proof"], proposal["values_from"]) == ("reproduced", ["host"])
    assert {it["rule"] for it in proposal["findings"]} == {"no-guessed-name"}
    site.json("approve", proposal["id"])
    home_assistant.await_states()  # So that the one that failed first has succeeded too.
    assert site.end_probation(proposal["id"]) == "healed"
    to_repair = [it for it in site.incidents() if it["repairable"]]  # Not a poll at shutdown.
    assert (to_repair, site.pending(), home_assistant.service.starts) == ([], [], 2)


@pytest.fixture
def reply_with(site, namespace):
    served = site.folder / "served"
    served.mkdir()
    namespace.serve(
        "service", [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", served]
    )

    def reply_with(reply):
        (served / "staged").write_text(json.dumps(reply))
        (served / "staged").replace(served / "it")

    reply_with({"temperature": 61})
    until(lambda: namespace.fetch(URL)[0])
    return reply_with


def test_beside_appdaemon_a_fix_heals_and_one_that_hides_does_not(
    site, namespace, reply_with, model, appdaemon_python
):
    (site.folder / "appdaemon.yaml").write_text(APPDAEMON.format(folder=site.folder))
    site.write("apps.yaml", APPS)
    site.write("boiler.py", APP)
    host = [appdaemon_python, "-m", "appdaemon", "-c", site.folder]
    namespace.serve("appdaemon", [*capturing(site, "host.log", "error.log"), *host])
    until(lambda: "has 61 degrees" in site.log.read_text())
    site.configure(host="appdaemon", host_python=str(appdaemon_python))
    site.use(model)
    site.configure(limits={"time_s": PATIENCE_S}, drafting={"attempts": 1})
    site.watch()

    pending = proposed(site, model, "boiler.py", '["temperature"]', '["water"]["temperature"]')
    reply_with({"water": {"temperature": 62}})
    first = pending()
    assert (first["verdict"], first["proof"], first["values_from"]) == (
        "pass",
        "reproduced",
        ["host"],
    )
    assert len(site.incidents()) == 1
    assert ending(site, first) == "healed"
    assert "has 62 degrees" in site.log.read_text()

    pending = proposed(site, model, "boiler.py", '["temperature"]', '.get("temperature")')
    reply_with({"water": {"temperature_c": 63}})
    second = pending()
    assert (second["verdict"], second["proof"]) == ("caution", "loads")
    assert ending(site, second) == "unverified"
    assert "has None degrees" in site.log.read_text()
    assert PASSWORD not in (site.folder / "captures.jsonl").read_text() + "".join(model.prompts)
