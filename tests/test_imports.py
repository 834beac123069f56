"""What is heavy stays out of the processes that must be quick or small."""

import subprocess
import sys

import pytest

_REPORT = "import sys; print(*sys.modules, file=sys.stderr)"


def imported_by(code):
    done = subprocess.run([sys.executable, "-c", f"{code}\n{_REPORT}"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return set(done.stderr.decode().split())


def command(*arguments):
    return f"from selffix.cli.app import run; assert run({list(arguments)}) == 0"


def test_help_imports_nothing_heavy():
    assert not imported_by(command("--help")) & {"litellm", "docker", "sqlalchemy", "fastapi"}


def test_queue_imports_only_the_store(site):
    site.configure(sandbox="none")
    site.propose()
    modules = imported_by(command("queue"))
    assert "sqlalchemy" in modules
    assert not modules & {"litellm", "docker", "alembic", "fastapi", "apprise"}


@pytest.mark.parametrize(
    ("module", "needless"),
    [
        ("selffix.sidecar.heartbeat", {"alembic", "fastapi", "apprise"}),
        ("selffix.repair.ladder", {"sqlalchemy"}),
    ],
)
def test_the_sidecar_and_its_worker_start_light(module, needless):
    assert not imported_by(f"import {module}") & {"litellm", "docker", *needless}
