"""The examples that no test runs must at least agree with the product and with each other."""

import re

import pytest
import yaml

from selffix.core.settings.load import setting_names
from tests.support import ROOT

EXAMPLES = ["Dockerfile", "deploy/compose.yaml", "deploy/kubernetes.yaml", "deploy/selffix.service"]
NO_SETTINGS = {"TOKEN", "SKILL", "FILE", "PATH"}  # The last three are given to reload commands.


def text(name):
    return (ROOT / name).read_text()


@pytest.mark.parametrize("name", [*EXAMPLES, "docs/production.md"])
def test_each_variable_names_a_setting(name):
    known = {setting.replace(".", "__").upper() for setting in setting_names()} | NO_SETTINGS
    used = set(re.findall(r"(?<!YOUR_)SELFFIX_(\w+)", text(name)))
    assert used and used <= known


def test_compose_publishes_the_port_of_the_image_on_loopback_only():
    (port,) = re.findall(r"SELFFIX_LISTEN=0\.0\.0\.0:(\d+)", text("Dockerfile"))
    services = yaml.safe_load(text("deploy/compose.yaml"))["services"].values()
    published = [mapping for service in services for mapping in service.get("ports", [])]
    assert published == [f"127.0.0.1:{port}:{port}"]


def test_the_pod_probes_the_port_and_runs_as_the_user_of_the_image():
    _, deployment = yaml.safe_load_all(text("deploy/kubernetes.yaml"))
    pod, dockerfile = deployment["spec"]["template"]["spec"], text("Dockerfile")
    (port,) = pod["containers"][1]["ports"]
    assert f"SELFFIX_LISTEN=0.0.0.0:{port['containerPort']}\n" in dockerfile
    assert "USER {runAsUser}:{runAsGroup}\n".format(**pod["securityContext"]) in dockerfile


def test_the_image_has_the_versions_that_are_tested_and_no_test_tools():
    runtime, tested = (
        {line.split()[0] for line in text(f"requirements/{lock}.txt").splitlines()}
        for lock in ("runtime", "selffix")
    )
    assert runtime < tested, "run scripts/lock"
    assert not [pin for pin in runtime if pin.startswith(("pytest-", "mypy", "playwright"))]
