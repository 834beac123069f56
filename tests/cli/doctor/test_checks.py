import os
import subprocess
import sys

import pytest

from selffix.cli.commands.doctor.checks import check_up
from selffix.core.settings import Settings

LINE = "2026-01-05 10:00:00,000 INFO host: loaded skill greet\n"


@pytest.fixture
def remarks(tmp_path):
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills/greet.py").write_text("import json\n\ndef handle(): ...\n")
    (tmp_path / "host.log").write_text(LINE)
    sound = {"skills": tmp_path / "skills", "log": str(tmp_path / "host.log"), "sandbox": "none"}

    def of(name, **changes):
        results = check_up(Settings(**sound | changes), lambda _: None)
        return [f"{result.status}: {result.detail}" for result in results if result.name == name]

    return of


def statuses(remarks):
    return [remark.partition(":")[0] for remark in remarks]


@pytest.mark.parametrize(
    ("logs", "expected"),
    [
        ([], ["failed"]),
        (["*.log"], ["ok"]),
        (["absent.log"], ["failed"]),
        (["host.log", "absent.log"], ["ok", "warning"]),
        (["binary", "skills", "host.log"], ["failed", "failed", "ok"]),
    ],
)
def test_each_log_is_tried(remarks, tmp_path, logs, expected):
    (tmp_path / "binary").write_bytes(bytes(range(256)) * 20)

    assert statuses(remarks("logs", log=[str(tmp_path / log) for log in logs])) == expected


def test_a_folder_without_skills_fails(remarks, tmp_path):
    (tmp_path / "skills/greet.py").unlink()

    assert statuses(remarks("skills")) == ["failed"]


def test_a_skill_that_leads_outside_the_roots_is_named(remarks, tmp_path):
    (tmp_path / "far.py").write_text("def handle(): ...\n")
    (tmp_path / "skills/far.py").symlink_to(tmp_path / "far.py")

    assert remarks("skills")[1].startswith("warning: far.py leads to")


@pytest.mark.parametrize(
    ("state", "expected"), [("new/state", "ok"), ("skills/.s", "failed"), ("host.log/s", "failed")]
)
def test_the_state_folder_is_judged_without_being_made(remarks, tmp_path, state, expected):
    assert statuses(remarks("state", state=tmp_path / state)) == [expected]
    assert not (tmp_path / state).exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("touch reloaded", "ok"),
        ("cd . && touch reloaded", "ok"),
        ("A=1 touch reloaded", "ok"),
        ("tuoch reloaded", "failed"),
        ("touch 'reloaded", "failed"),
    ],
)
def test_a_reload_command_is_judged_without_running(remarks, tmp_path, command, expected):
    command = command.replace("reloaded", str(tmp_path / "reloaded"))

    assert statuses(remarks("reload", reload={"command": command})) == [expected]
    assert not (tmp_path / "reloaded").exists()


def test_a_reload_script_is_looked_for_where_it_will_run(remarks, tmp_path):
    (tmp_path / "restart").touch(mode=0o755)

    assert statuses(remarks("reload", reload={"command": "./restart"}, workdir=tmp_path)) == ["ok"]


def test_a_reload_signal_needs_a_living_process(remarks, tmp_path):
    pid_file = tmp_path / "host.pid"
    reload = {"signal": "HUP", "pid_file": pid_file}
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass

    assert "failed: cannot read" in remarks("reload", reload=reload)[0]
    for text, expected in [(os.getpid(), "ok: "), (ended.pid, "not running"), ("x", "no process")]:
        pid_file.write_text(f"{text}\n")
        assert expected in remarks("reload", reload=reload)[0]


def test_no_sandbox_is_a_warning(remarks):
    assert statuses(remarks("sandbox")) == ["warning"]


def test_only_needed_packages_that_the_sandbox_lacks_are_named(remarks, tmp_path):
    (tmp_path / "skills/broken.py").write_text("def (")
    (tmp_path / "skills/lamp.py").write_text(
        "\ufeffimport greet, os.path\nfrom lamp_sdk.api import Lamp\nfrom . import broken\n"
        "try:\n    import faster\nexcept ImportError:\n    pass\n"
    )

    ran, lacking = remarks("sandbox", sandbox="bubblewrap")

    assert ran.startswith("ok: bubblewrap ran a job")
    assert lacking.startswith("warning: skills import lamp_sdk, which")


@pytest.mark.parametrize(
    ("noted", "remark"),
    [
        ("2025.1.0\n", "not the host's: it has homeassistant 2026.2.3, and the host runs 2025.1.0"),
        (None, "ok: it has homeassistant 2026.2.3, but the host's own version is not known"),
    ],
)
def test_the_sandbox_should_have_the_version_that_the_host_runs(
    remarks, tmp_path, home_assistant_python, noted, remark
):
    if noted:
        (tmp_path / ".HA_VERSION").write_text(noted)
    host = {"host": "home-assistant", "host_python": home_assistant_python}
    assert remark in remarks("sandbox", sandbox="bubblewrap", **host)[1]


def test_a_sandbox_that_does_not_start_fails(remarks):
    [remark] = remarks("sandbox", sandbox="bubblewrap", host_python="absent/python")

    assert remark.startswith("failed")
    assert "absent/python" in remark


def test_a_model_without_tools_gets_a_warning(remarks, model):
    model.takes_tools = False
    model.reply("ready")

    assert statuses(remarks("model", model=model.name, api_base=model.url)) == ["warning"]


def test_a_model_is_really_asked(remarks, model):
    model.reply("ready")
    model.error(401, "wrong key")

    assert statuses(remarks("model", model=model.name, api_base=model.url)) == ["ok"]
    assert statuses(remarks("model", model=model.name, api_base=model.url)) == ["failed"]


def test_a_log_that_only_an_excerpt_may_be_is_a_failure(remarks, tmp_path):
    (tmp_path / "host.log").write_text(LINE, "utf-16")
    [remark] = remarks("logs")
    assert remark.startswith("failed: `watch` cannot follow") and "UTF-16" in remark


def test_a_pattern_that_protects_nothing_is_named(remarks):
    _, warning = remarks("skills", gate={"protect": ["greet.py", "skills/greet.py"]})
    assert warning.startswith("warning: 'skills/greet.py' in gate.protect matches no file")


def test_what_appdaemon_puts_on_the_import_path_is_not_asked_for(
    remarks, tmp_path, appdaemon_python
):
    (tmp_path / "skills/lamp.py").write_text("import hassapi as hass\nimport adbase, mqttapi\n")

    assert statuses(remarks("sandbox", sandbox="bubblewrap", host_python=appdaemon_python)) == [
        "ok"
    ]
    assert "skills import appdaemon, which" in remarks("sandbox", sandbox="bubblewrap")[1]
