"""The whole loop beside a real AppDaemon."""

import socket

import httpx
import pytest

from tests.support.fixes import fix_of, queue
from tests.support.site import PATIENCE_S, ZERO, Beats, until

APP = '''from appdaemon.adbase import ADBase


class Shares(ADBase):
    def initialize(self):
        self.api = self.get_ad_api()
        self.api.register_endpoint(self.on_http, "share")
        self.api.register_endpoint(self.on_mean, "mean")

    def on_mean(self, data, **kwargs):
        return {"share": sum(data["amounts"]) / len(data["amounts"])}, 200

    def on_http(self, data, **kwargs):
        """With no people the share is 0. Amounts may come as text."""
        return {"share": data["total"] / data["people"]}, 200
'''
GUARDED = APP.replace('/ data["people"]', '/ data["people"] if data["people"] else 0')
# It passes every check, yet reads an option that the live app does not have.
FAILS_LIVE = GUARDED.replace('data["total"]', 'round(float(data["total"]), self.args["digits"])')
SHARE = '        return {"share": data["total"]'
RAISES, ANSWERS_400 = (
    APP.replace(SHARE, f'        if not data.get("guests"):\n            {refusal}\n{SHARE}')
    for refusal in ('raise ValueError("name the guests")', 'return {"error": "no guests"}, 400')
)

CONFIG = """
appdaemon: {{latitude: 0, longitude: 0, elevation: 0, time_zone: UTC, app_dir: {folder}/skills}}
http: {{url: "http://127.0.0.1:{port}"}}
api:
logs:
  main_log: {{filename: {folder}/host.log}}
  error_log: {{filename: {folder}/error.log}}
"""


@pytest.fixture
def ask(site, appdaemon_python):
    """Start AppDaemon, and give a function that calls the app."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (site.folder / "appdaemon.yaml").write_text(CONFIG.format(folder=site.folder, port=port))
    site.write("apps.yaml", "splitter:\n  module: shares\n  class: Shares\n")
    site.write("shares.py", APP)
    site.start([appdaemon_python, "-m", "appdaemon", "-c", site.folder], "appdaemon.out")
    until(lambda: "App initialization complete" in site.log.read_text())

    def ask(endpoint="share", **data):
        url = f"http://127.0.0.1:{port}/api/appdaemon/{endpoint}"
        reply = httpx.post(url, json=data, trust_env=False, timeout=PATIENCE_S)
        return reply.json()["share"] if reply.is_success else reply.status_code

    return ask


@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"])
def test_one_fix_heals_the_app_and_one_that_fails_live_is_rolled_back(
    site, ask, model, sandbox, appdaemon_python, appdaemon_image
):
    packages = (
        {"image": appdaemon_image}
        if sandbox == "docker"
        else {"host_python": str(appdaemon_python)}
    )
    site.configure(host="appdaemon", log=["host.log", "error.log"], sandbox=sandbox, **packages)
    site.configure(limits={"time_s": PATIENCE_S})  # Each sandbox job imports the host.
    site.use(model)
    site.watch()

    model.fix(GUARDED)
    assert (ask(total=6, people=3), ask(total=6, people=0)) == (2, 500)
    (first,) = until(site.pending)
    assert (first["proof"], first["verdict"], site.read("shares.py")) == ("loads", "caution", APP)
    site.json("approve", first["id"])
    until(lambda: site.state(first["id"]) == "probation")
    until(lambda: ask(total=6, people=0) == 0)
    assert site.end_probation(first["id"]) == "healed"

    model.fix(FAILS_LIVE)
    assert ask(total="6", people=3) == 500
    (second,) = until(site.pending)
    site.json("pause")
    site.json("approve", second["id"])
    until(lambda: site.state(second["id"]) == "probation")
    until(lambda: ask(total=6, people=3) == 500)
    until(lambda: site.state(second["id"]) == "rolled-back")
    assert "KeyError" in site.json("show", second["id"])["note"]
    assert site.read("shares.py") == GUARDED
    until(lambda: (ask(total=6, people=3), ask(total=6, people=0)) == (2, 0))


def test_a_fix_that_refuses_everything_goes_and_a_right_one_survives_an_old_bug(site, ask):
    site.configure(host="appdaemon", log=["host.log", "error.log"], watch={"beat_s": 1000})
    site.json("pause")
    beats = Beats(site)
    assert ask(total=6, people=0) == 500
    beats.until(site.incidents)
    with beats.workspace.store.read() as tx:
        (ticket,) = tx.tickets.unsolved()

    def approved(draft):
        id = queue(site, fix_of("shares.py", APP, draft).but(incident=ticket.incident))
        site.json("approve", id)
        beats.until(lambda: site.state(id) == "probation")
        return id

    for draft in (RAISES, ANSWERS_400):
        id = approved(draft)
        beats.until(lambda id=id: ask(total=6, people=3) and site.state(id) != "probation")
        assert (site.state(id), site.read("shares.py")) == ("rolled-back", APP)
        assert "refuses calls that used to work" in site.json("show", id)["note"]
        until(lambda: ask(total=6, people=3) == 2)

    id = approved(GUARDED)
    until(lambda: ask(total=6, people=0) == 0)
    assert (ask("mean", amounts=[]), ask(people=3)) == (500, 500)
    old_bugs = {ZERO, "KeyError: 'total'"}

    def others():
        return {it["summary"] for it in site.incidents() if it["id"] != ticket.incident.id}

    beats.until(lambda: old_bugs <= others())
    beats.skip(301)
    assert (site.state(id), site.read("shares.py")) == ("healed", GUARDED)
    assert old_bugs <= others()
