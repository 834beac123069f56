"""What a host only warns of waits for a person, and is never taken for a failure."""

import pytest

from tests.support.fixes import fix_of, queue
from tests.support.site import Beats

FILE = "clock/__init__.py"
BLOCKS = (
    "import asyncio\nimport time\n\n\nasync def async_setup(hass, config):\n    time.sleep(1)\n"
)
AWAITS = BLOCKS.replace("time.sleep", "await asyncio.sleep").replace("import time\n", "")


@pytest.fixture
def beats(site):
    site.configure(host="home-assistant", sandbox="none", reload={"command": "true"})
    site.write(FILE, BLOCKS)
    return Beats(site)


def warn(site, code="time.sleep(1)"):
    call = "Detected blocking call to sleep inside the event loop by custom integration 'clock'"
    site.say(f"{call} at custom_components/{FILE}, line 6: {code}, please report it", "WARNING")


def test_a_warning_costs_nothing_and_stays_until_its_file_changes(site, beats):
    warn(site)
    beats.until(site.incidents)
    beats.skip(86_400)
    [incident] = site.incidents()
    assert (incident["state"], incident["severity"], beats.repairs) == ("stuck", "low", 0)
    assert site.json("status")["health"]["skills"] == "ok"
    site.write(FILE, AWAITS)
    beats.skip(1)
    assert site.incidents() == []


def test_a_warning_is_repaired_on_request_and_its_return_undoes_the_fix(site, model):
    site.configure(host="home-assistant", sandbox="none", reload={"command": "true"})
    site.write(FILE, BLOCKS)
    site.use(model)
    beats = Beats(site)
    model.fix(AWAITS)
    warn(site)
    [incident] = beats.until(site.incidents)
    site.json("retry", incident["id"])
    [proposal] = beats.until(site.pending)
    assert "blocking call to sleep inside the event loop, at: time.sleep(1)" in model.prompts[0]
    site.json("approve", proposal["id"])
    beats.until(lambda: site.state(proposal["id"]) == "probation")
    warn(site)
    beats.until(lambda: site.state(proposal["id"]) == "rolled-back")


def test_a_new_warning_does_not_undo_the_fix_of_a_failure(site, beats):
    id = queue(site, fix_of(FILE, BLOCKS, BLOCKS.replace("(1)", "(2)")))
    site.json("approve", id)
    beats.until(lambda: site.state(id) == "probation")
    warn(site, "time.sleep(2)")
    beats.until(lambda: "warning" in {it["kind"] for it in site.incidents()})
    assert site.state(id) == "probation"
