"""The files of one skill that one change in their data breaks."""

import pytest

from tests.support.site import Beats

KEYS = {"lamp/light.py": "level", "lamp/sensor.py": "watts", "lamp/switch.py": "on"}
READS = 'def handle(self):\n    return self.device.data["{}"]\n'


@pytest.fixture(autouse=True)
def lamp(site):
    site.configure(sandbox="none")
    site.write("lamp/__init__.py", "")
    for file, key in KEYS.items():
        site.write(file, READS.format(key))


def fail(site, *files):
    for file in files:
        site.fail(file, "return", f"KeyError: {KEYS.get(file, 'level')!r}")


def affected(incidents):
    return sorted(it["affected"] for it in incidents)


def test_a_log_of_them_is_one_incident_at_the_first(site):
    fail(site, *KEYS, *KEYS)
    [incident] = site.json("diagnose")["incidents"]
    assert (incident["file"], incident["affected"]) == ("lamp/light.py", [*KEYS])


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("lamp/fan.py", 'def handle(self):\n    return self.options["speed"]\n'),
        ("fan/__init__.py", READS.format("level")),
    ],
    ids=["other-data", "other-skill"],
)
def test_what_only_fails_at_the_same_time_stays_apart(site, file, code):
    site.write(file, code)
    fail(site, "lamp/light.py", file)
    assert len(site.json("diagnose")["incidents"]) == 2


def test_what_begins_much_later_stays_apart(site):
    for hour, file in enumerate(KEYS):
        trace = site.traceback(file, "return", f"KeyError: {KEYS[file]!r}")
        with site.log.open("a") as log:
            log.write(f"2026-03-01 0{hour}:00:00,000 ERROR host: failed\n{trace}\n")
    assert len(site.json("diagnose")["incidents"]) == 3


def test_they_gather_over_beats_and_one_that_a_fix_leaves_broken_then_stands_alone(site, model):
    site.configure(reload={"command": "true"})
    site.use(model)
    model.fix(READS.format("brightness"))
    beats = Beats(site)
    fail(site, "lamp/light.py")
    [proposal] = beats.until(site.pending)
    assert 'lamp/switch.py, line 2: return self.device.data["on"]' in model.prompts[0]
    fail(site, *KEYS)
    beats.until(lambda: affected(site.incidents()) == [[*KEYS]])
    assert beats.repairs == 1

    site.json("approve", proposal["id"])
    beats.until(lambda: site.state(proposal["id"]) == "probation")
    fail(site, "lamp/sensor.py", "lamp/switch.py")
    beats.until(lambda: len(site.incidents()) == 2)
    assert ["lamp/sensor.py", "lamp/switch.py"] in affected(site.incidents())
    assert site.state(proposal["id"]) == "probation"


def test_one_that_an_edit_leaves_broken_stands_alone(site):
    beats = Beats(site)
    fail(site, "lamp/light.py", "lamp/sensor.py")
    beats.until(site.incidents)
    site.write("lamp/light.py", READS.format("brightness"))
    fail(site, "lamp/sensor.py")
    beats.until(lambda: "lamp/sensor.py" in {it["file"] for it in site.incidents()})
    assert ["lamp/sensor.py"] in affected(site.incidents())


def test_old_code_that_fails_until_the_restart_is_no_new_incident(site, model):
    """Python quotes the lines of the file on disk, which by then is the fix."""
    site.use(model)
    model.fix(READS.format("brightness"))
    beats = Beats(site)
    fail(site, *KEYS)
    [proposal] = beats.until(site.pending)
    site.json("approve", proposal["id"])
    assert site.state(proposal["id"]) == "awaiting-reload"
    fail(site, *KEYS)
    [incident] = beats.until(lambda: [it for it in site.incidents() if it["count"] == 2])
    assert site.incidents() == [incident]
