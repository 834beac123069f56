import io
import random
from functools import cache

import pytest

from tests.repair.sandboxes.jobs import opened


@pytest.fixture(scope="session", params=["docker", "bubblewrap"])
def kind(request):
    if request.param == "docker":
        request.getfixturevalue("default_image")
    return request.param


@pytest.fixture(scope="session")
def limited(kind):
    return cache(lambda **limits: opened(sandbox=kind, limits=limits))


@pytest.fixture
def sandbox(limited):
    return limited()


@pytest.fixture
def mark():
    """An argument for `sleep` that no other process has."""
    return f"600.{random.SystemRandom().randrange(10**12)}"


@pytest.fixture
def dead_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")


@pytest.fixture
def derive_image(docker_engine, default_image):
    built = []

    def derive(*lines):
        text = "\n".join([f"FROM {default_image}", "USER root", *lines])
        image, _ = docker_engine.images.build(
            fileobj=io.BytesIO(text.encode()), forcerm=True, network_mode="none"
        )
        built.append(image)
        return image.id

    yield derive
    for image in built:
        image.remove(force=True, noprune=True)
