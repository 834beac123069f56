"""The whole loop beside a real Home Assistant."""

import shutil

import pytest

from tests.support.home_assistant import BLAMED, FAULTS, STATUS
from tests.support.site import until

COORDINATOR = "boiler/coordinator.py"
PLATFORMS = ["boiler/binary_sensor.py", "boiler/number.py", "boiler/sensor.py"]


def test_a_reply_that_changed_shape_is_blamed_fixed_and_restarted(site, home_assistant, model):
    home_assistant.start()
    home_assistant.await_states()
    site.use(model)
    site.watch()

    model.fix(site.read(COORDINATOR).replace('reply["boiler"]', 'reply["device"]'))
    home_assistant.reply_with({"device": {"status": STATUS}})
    (proposal,) = until(site.pending)
    (incident,) = site.incidents()
    assert (incident["file"], incident["summary"]) == (COORDINATOR, "KeyError: 'boiler'")
    assert set(home_assistant.states().values()) == {"unavailable"}

    site.json("approve", proposal["id"])
    home_assistant.await_states()
    assert (site.state(proposal["id"]), home_assistant.service.starts) == ("probation", 2)


def test_each_kind_of_fault_is_blamed_as_in_the_recorded_log(site, home_assistant):
    shutil.copytree(FAULTS / "custom_components", site.skills, dirs_exist_ok=True)
    with home_assistant.configuration.open("a") as configuration:
        configuration.write((FAULTS / "configuration.yaml").read_text())
    home_assistant.start()
    for domain in ("entry", "removed_name"):
        home_assistant.api("config/config_entries/flow", {"handler": domain})
    home_assistant.api("services/homeassistant/update_entity", {"entity_id": "sensor.updates"})
    home_assistant.api("services/action/share", {"total": 6, "people": 0})
    home_assistant.api("services/script/share", {})

    def blamed():
        return {(it["file"], it["line"], it["kind"]) for it in site.json("diagnose")["incidents"]}

    until(lambda: ("action/__init__.py", 3, "runtime") in blamed())
    assert blamed() == BLAMED


@pytest.mark.parametrize("logged", [1, 3], ids=["while-it-runs", "as-it-starts"])
def test_a_change_that_breaks_three_platforms_is_one_proposal_and_one_restart(
    site, home_assistant, model, logged
):
    """A running coordinator stops at the first entity that fails, so only that one is logged."""
    changed = {"boiler": {"state": STATUS}}
    for file in PLATFORMS:
        model.call("edit", path=file, old='["status"]', new='["state"]')
    model.call("submit", cause="The boiler renamed `status` to `state`.")
    model.call("stop", reason="done")
    site.use(model)
    site.watch()
    if logged == 3:
        home_assistant.reply_with(changed)
    home_assistant.start()
    if logged == 1:
        home_assistant.await_states()
        home_assistant.reply_with(changed)

    (proposal,) = until(site.pending)
    (incident,) = site.incidents()
    assert len(incident["affected"]) == logged
    assert sorted(it["file"] for it in site.json("show", proposal["id"])["edits"]) == PLATFORMS
    for file in set(PLATFORMS) - {incident["file"]}:
        assert f"{file}, line 16: return self.coordinator.data" in model.prompts[0]

    site.json("approve", proposal["id"])
    home_assistant.await_states()
    assert site.end_probation(proposal["id"], once_seen=["loaded"]) == "unverified"
    to_repair = [it for it in site.incidents() if it["repairable"]]  # Not a poll at shutdown.
    assert (to_repair, site.pending(), home_assistant.service.starts) == ([], [], 2)


def test_init_and_doctor_know_it_and_a_fix_of_an_import_heals_at_a_restart_by_hand(
    site, home_assistant, home_assistant_python, model
):
    home_assistant.start(reloads=False)
    home_assistant.await_states()
    site.json("init", "--force", "--sandbox", "bubblewrap", "--state", "state")

    def of_the_sandbox(*flags):
        checks = site.run("doctor", "--json", *flags).json["checks"]
        return [it["detail"] for it in checks if it["name"] == "sandbox"]

    assert "it has no homeassistant, and the host runs 2026.2.3" in of_the_sandbox()[1]
    _, same = of_the_sandbox("--host-python", home_assistant_python)
    assert same == "it has homeassistant 2026.2.3, as the host does"

    site.use(model)
    site.watch()
    good = site.read(COORDINATOR)
    model.fix(good)
    site.write(COORDINATOR, good.replace("aiohttp_client import", "aiohttp_client import removed,"))
    home_assistant.restart()
    (proposal,) = until(site.pending)
    site.json("approve", proposal["id"])
    assert site.state(proposal["id"]) == "awaiting-reload"
    home_assistant.restart()
    assert site.end_probation(proposal["id"], once_seen=["loaded"]) == "healed"
