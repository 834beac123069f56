import sys

import pytest

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.repair.sandboxes.choose import open_sandbox
from tests.repair.sandboxes.jobs import job, opened


def choose(**settings):
    warnings = []
    return open_sandbox(Settings(**settings), warnings.append).name, warnings


def test_auto_prefers_docker(default_image):
    assert choose() == ("docker", [])


def test_a_host_python_means_bubblewrap(default_image):
    assert choose(host_python=sys.executable) == ("bubblewrap", [])


def test_on_macos_a_host_python_does_not_rule_docker_out(default_image, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    assert choose(host_python=sys.executable) == ("docker", [])
    with pytest.raises(UnavailableError, match="only on Linux"):
        choose(sandbox="bubblewrap")


@pytest.mark.parametrize("flags", [{}, {"image": "host", "host_python": sys.executable}])
def test_without_an_engine_auto_takes_bubblewrap(dead_engine, flags):
    assert choose(**flags) == ("bubblewrap", [])


def test_bubblewrap_does_not_stand_in_for_an_image(dead_engine):
    name, [warning] = choose(image="host")
    assert name == "none"
    assert "Docker engine does not answer" in warning


def test_with_neither_auto_says_how_to_get_one(dead_engine, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    name, [warning] = choose()
    assert name == "none"
    assert all(words in warning for words in ["NO SANDBOX", "DOCKER_HOST", "install bubblewrap"])


def test_a_flag_for_the_other_sandbox_is_pointed_out():
    name, [warning] = choose(sandbox="bubblewrap", image="host")
    assert name == "bubblewrap"
    assert warning.startswith("--image has no effect")


def test_none_runs_nothing():
    sandbox = opened(sandbox="none")
    assert not sandbox.runs_code
    with pytest.raises(UnavailableError, match="no sandbox"):
        sandbox.run(job("report()"))
