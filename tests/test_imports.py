"""What is heavy stays out of the processes that must be quick or small."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

_REPORT = "import sys; print(*sys.modules, file=sys.stderr)"


def imported_by(code):
    done = subprocess.run([sys.executable, "-c", f"{code}\n{_REPORT}"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return set(done.stderr.decode().split())


def command(*arguments):
    return f"from selffix.cli.app import run; assert run({list(arguments)}) == 0"


_HEAVY = {"litellm", "docker", "sqlalchemy", "fastapi", "pydantic_settings", "tree_sitter", "yaml"}


def test_help_imports_nothing_heavy():
    assert not imported_by(command("--help")) & {*_HEAVY, "selffix.core.settings"}


def test_diagnose_imports_no_other_command_and_nothing_that_repairs(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SELFFIX_")]:
        monkeypatch.delenv(name)
    log, skills = ROOT / "logs/host.log", ROOT / "skills/python/skills"
    modules = imported_by(command("diagnose", str(log), "--skills", str(skills), "--json"))
    assert "selffix.detect.diagnose.blame" in modules
    assert not modules & {*_HEAVY, "rich", "inotify_simple", "selffix.repair"}
    assert "selffix.cli.commands.replay" not in modules


def test_queue_imports_only_the_store(site):
    site.configure(sandbox="none")
    site.propose()
    modules = imported_by(command("queue"))
    assert "sqlalchemy" in modules
    assert not modules & {"litellm", "docker", "alembic", "fastapi", "apprise"}
    assert "selffix.detect.diagnose.diagnoser" not in modules


@pytest.mark.parametrize(
    ("module", "needless"),
    [
        ("selffix.sidecar.heartbeat", {"alembic", "fastapi", "apprise"}),
        ("selffix.repair.ladder", {"sqlalchemy"}),
    ],
)
def test_the_sidecar_and_its_worker_start_light(module, needless):
    assert not imported_by(f"import {module}") & {"litellm", "docker", *needless}
