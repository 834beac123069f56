"""A real Docker engine, the images that tests use, and the real hosts.

`scripts/test` and `scripts/test-hosts` provide them. One that is missing fails the test; nothing is
skipped.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "selffix"
_ADDRESS = os.environ.get("DOCKER_HOST") or f"unix://{_CACHE}/engine/docker.sock"
_CURE = (
    "use scripts/test or scripts/test-hosts, or first run:"
    " scripts/setup --hosts && scripts/engine start && scripts/images --hosts"
)


@pytest.fixture(scope="session", autouse=True)
def _docker_host():
    """For every test, so that what `--sandbox auto` finds does not depend on their order."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", _ADDRESS)
        yield


@pytest.fixture(scope="session")
def docker_engine(_docker_host):
    """A client of the engine that DOCKER_HOST names."""
    import docker

    try:
        client = docker.DockerClient.from_env()
    except docker.errors.DockerException:
        pytest.fail(f"no Docker engine at {_ADDRESS}; {_CURE}", pytrace=False)
    yield client
    client.close()


@pytest.fixture(scope="session")
def default_image(docker_engine):
    from selffix.repair.sandboxes.images import default_tag

    return _image(docker_engine, default_tag())


@pytest.fixture(scope="session")
def appdaemon_image(docker_engine):
    return _image(docker_engine, "selffix-test-appdaemon")


@pytest.fixture(scope="session")
def appdaemon_python():
    return _host_python("appdaemon")


def _image(client, name):
    if not client.images.list(name):
        pytest.fail(f"the engine has no image {name}; {_CURE}", pytrace=False)
    return name


def _host_python(host):
    python = ROOT / ".cache/hosts" / host / "bin/python"
    if not python.exists():
        pytest.fail(f"{host} is not installed; {_CURE}", pytrace=False)
    return python


@pytest.fixture(scope="session")
def errbot_python():
    return _host_python("errbot")


@pytest.fixture(scope="session")
def home_assistant_python():
    return _host_python("home-assistant")


@pytest.fixture(scope="session")
def opsdroid_python():
    return _host_python("opsdroid")


@pytest.fixture(scope="session")
def ovos_python():
    return _host_python("ovos")


@pytest.fixture(scope="session")
def oldest_python():
    """Python 3.9, for a host that is older than selffix's own interpreter."""
    return _host_python("oldest-python")


@pytest.fixture(scope="session")
def newest_python():
    """Python 3.14, for a host that is newer than selffix's own interpreter."""
    return _host_python("newest-python")


@pytest.fixture(scope="session")
def agentskills():
    """The reference validator's command."""
    return _host_python("skills-ref").with_name("agentskills")


@pytest.fixture(scope="session")
def sidecar_image(default_image):
    """The Dockerfile, built from today's source."""
    subprocess.run([ROOT / "scripts/sidecar-image"], check=True)
    return "selffix-test-sidecar"


@pytest.fixture(scope="session")
def compose_command():
    """Debian's `docker-compose`, or else the plugin."""
    return ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
