"""Home Assistant's log, as it writes it and as its web interface copies it."""

import json
import re
import shutil

import pytest

from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from tests.support.home_assistant import BLAMED, FAULTS

LOG = (FAULTS / "home-assistant.log").read_text()
RECORD = re.compile(r"(?m)^\S+ \S+ (\w+) \(\w+\) \[([\w.]+)\] ")
CUSTOM = "This error originated from a custom integration.\n\n"
ENGLISH = (
    "Logger: {logger}\nSource: {source}\nintegration: Some name (documentation, issues)\n"
    "First occurred: 9:02:00 AM (3 occurrences)\nLast logged: 9:04:45 AM\n\n"
)
FRENCH = (
    "Enregistreur: {logger}\nSource: {source}\nS'est produit pour la première fois: 18:05:49"
    " (1 occurrence)\nDernier enregistrement: 18:05:49\n\n"
)
REPORT = "please create a bug report at https://example.com/issues"
AT = "at custom_components/deprecated/__init__.py, line 6: track(hass)"


@pytest.fixture
def diagnose(site):
    """With no host named: the folder's name tells."""
    site.skills = shutil.copytree(FAULTS / "custom_components", site.folder / "custom_components")
    site.configure(skills="custom_components")

    def diagnose(log):
        site.log.write_text(log)
        return site.json("diagnose")["incidents"]

    return diagnose


def places(incidents):
    return [(it["file"], it["line"], it["kind"]) for it in incidents]


def logged(text, level="WARNING", logger="homeassistant.helpers.frame"):
    return f"2026-03-01 10:00:00.000 {level} (MainThread) [{logger}] {text}\n"


def as_copied(heading):
    """The recorded log. Outside an exception's own box, a browser joins the lines."""
    _, *fields = RECORD.split(LOG)
    for level, logger, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if "Detected blocking call" in text:
            text = " ".join(text.split())
        if level == "ERROR" or "custom" in text:
            yield heading.format(logger=logger, source="helpers/some.py:12") + text.strip()


def test_each_fault_of_a_real_log_is_blamed(diagnose):
    found = diagnose(LOG)
    assert set(places(found)) == BLAMED
    assert len(found) == len(BLAMED)
    warnings = [it for it in found if it["kind"] == "warning"]
    assert {(it["severity"], it["repairable"]) for it in warnings} == {("low", False)}
    assert all("`selffix retry`" in it["advice"] for it in warnings)


def test_a_host_that_is_named_wins_over_the_folders_name(site, diagnose):
    site.configure(host="python")
    assert "warning" not in {it["kind"] for it in diagnose(LOG)}


@pytest.mark.parametrize("heading", [CUSTOM + ENGLISH, FRENCH], ids=["english", "french"])
def test_entries_copied_from_the_web_interface_give_the_same_incidents(diagnose, heading):
    pasted = "\n\n".join(as_copied(heading))
    assert {it["id"] for it in diagnose(pasted)} == {it["id"] for it in diagnose(LOG)}


def test_a_copied_traceback_that_lost_its_line_breaks_is_read(diagnose):
    record = next(it for it in RECORD.split(LOG) if it.startswith("Unexpected error fetching"))
    heading = ENGLISH.format(logger="homeassistant.util.logging", source="util/logging.py:1")
    [copied] = diagnose(heading + " ".join(record.split()))
    assert copied["id"] in {it["id"] for it in diagnose(LOG)}
    assert (copied["line"], copied["summary"]) == (8, "KeyError: 'readings'")


def test_a_copied_message_is_blamed_on_its_source_and_each_of_several_counts(diagnose):
    source = "custom_components/entities/sensor.py:52"
    messages = "The reply has no readings\nThe unit is not known\n"
    found = diagnose(f"```\n{ENGLISH.format(logger='pymeter', source=source)}{messages}```\n")
    assert [(it["file"], it["summary"]) for it in found] == [
        ("entities/sensor.py", message) for message in messages.splitlines()
    ]


@pytest.mark.parametrize(
    ("text", "file", "line"),
    [
        (f"Detected that custom integration 'deprecated' does so {AT}, {REPORT}", "__init__", 6),
        (
            "Detected integration that uses an old helper. Please report issue to the custom "
            f"integration author for deprecated using this method {AT}",
            "__init__",
            6,
        ),
        (
            f"Detected blocking call to write with args ('{'a timeout ' * 500}',) inside the event "
            f"loop by custom integration 'deprecated' {AT} (offender: /lib/x.py, line 1: y)",
            "__init__",
            6,
        ),
        (
            "Detected that custom integration 'deprecated' sets an invalid entity ID. This will "
            f"stop working in Home Assistant 2027.2.0, {REPORT}",
            "__init__",
            None,
        ),
        (
            "SensorEntity was used from deprecated, this is a deprecated alias which will be "
            f"removed in HA Core 2025.1. Use Entity instead, {REPORT}",
            "sensor",
            5,
        ),
        (
            "The deprecated function async_track_state_change was called from deprecated. It will "
            f"be removed in HA Core 2026.8. Use another instead, {REPORT}",
            "__init__",
            6,
        ),
        (
            "The deprecated constant BY_GETATTR was used from deprecated. Use another instead, "
            + REPORT,
            "__init__",
            None,
        ),
        (
            "'entity_id' is deprecated. Please rename 'entity_id' to 'other' in "
            "'/config/custom_components/deprecated/sensor.py' to ensure future support.",
            "sensor",
            6,
        ),
        (
            "/config/custom_components/deprecated/sensor.py:7: RuntimeWarning: coroutine 'add' "
            "was never awaited\n  add_entities([entity])",
            "sensor",
            7,
        ),
    ],
    ids=range(9),
)
def test_each_form_of_warning_is_placed(diagnose, text, file, line):
    assert places(diagnose(logged(text))) == [(f"deprecated/{file}.py", line, "warning")]


@pytest.mark.parametrize(
    "text",
    [
        "custom_components.entities.sensor::Updates is overriding deprecated methods",
        "Updating state for sensor.a (<class 'custom_components.entities.sensor.Updates'>) took "
        "0.512 seconds. Please create a bug report at https://example.com/issues",
    ],
)
def test_a_warning_about_an_entity_is_placed_at_its_class(diagnose, text):
    assert places(diagnose(logged(text))) == [("entities/sensor.py", 8, "warning")]


@pytest.mark.parametrize(
    "text",
    [
        "Detected that integration 'hue' errs at homeassistant/components/hue/a.py, line 3: x",
        "Detected that custom integration 'gone' errs at custom_components/gone/a.py, line 3: x",
        "The deprecated function old was called from hue. Use new instead",
    ],
)
def test_a_warning_about_other_code_is_no_incident(diagnose, text):
    assert diagnose(logged(text)) == []


def test_a_built_in_integration_is_not_taken_for_a_platform_of_that_name(site, diagnose):
    site.write("poller/mqtt.py", "")
    text = "Setup failed for integration 'mqtt': Integration failed to initialize."
    assert places(diagnose(logged(text, "ERROR"))) == [(None, None, "runtime")]


@pytest.mark.parametrize(
    "text",
    [
        "Setup failed for custom integration 'poller': Requirements for poller not found: ['x'].",
        "Invalid config for 'poller' at configuration.yaml, line 3: 'host' is missing",
        "The custom integration 'poller' does not have a version key in the manifest file and was "
        "blocked from loading. See the blog",
    ],
)
def test_what_no_change_of_code_mends_is_explained(diagnose, text):
    [found] = diagnose(logged(text, "ERROR"))
    assert (found["file"], found["repairable"]) == ("poller/__init__.py", False)
    assert found["advice"]


def test_a_warning_does_not_swallow_a_vague_failure_of_the_same_file(diagnose):
    warning = logged(f"Detected that custom integration 'deprecated' does so {AT}, {REPORT}")
    failure = logged("Update failed", "ERROR", "custom_components.deprecated")
    assert [it["kind"] for it in diagnose(warning + failure)] == ["runtime", "warning"]


def test_secrets_and_storage_reach_no_snapshot_bundle_or_prompt(site, diagnose, model):
    in_yaml, in_entry, in_store = "plum-tree-yard", "quince-by-the-gate", "where Pat lives"
    (site.folder / "secrets.yaml").write_text(f"meter: {in_yaml}\n")
    (storage := site.folder / ".storage").mkdir()
    entries = {"key": "core.config_entries", "data": {"entries": [{"password": in_entry}]}}
    (storage / "core.config_entries").write_text(json.dumps(entries, indent=2))
    (storage / "poller.json").write_text(json.dumps({"address": in_store}))
    (site.skills / "poller/secrets.yaml").symlink_to(site.folder / "secrets.yaml")
    (site.skills / "poller/stored").symlink_to(storage)
    code = 'FILES = "secrets.yaml", "stored/poller.json"\n\n\ndef fetch():\n    return FILES[2]\n'
    site.write("poller/__init__.py", code)
    error = f"IndexError: tried {in_yaml} and {in_entry}"
    trace = site.traceback("poller/__init__.py", "FILES[2]", error, "fetch")
    [incident] = diagnose(logged(f"Unexpected error\n{trace}", "ERROR"))

    site.configure(sandbox="none")
    site.use(model)
    model.fix(code.replace("[2]", "[1]"))
    site.json("replay", "--enqueue")
    site.json("bundle", incident["id"], "--output", "out.json")
    files = snapshot_of(Catalog(site.settings), "poller/__init__.py").files
    for shared in (model.prompts[0], (site.folder / "out.json").read_text(), json.dumps(files)):
        assert "FILES[2]" in shared
        assert not [it for it in (in_yaml, in_entry, in_store) if it in shared]
