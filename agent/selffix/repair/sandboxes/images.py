"""The default Docker image, built from sandbox/Dockerfile."""

import hashlib
import io
import re
from collections.abc import Callable
from importlib.resources import files

from docker import DockerClient
from docker.credentials import StoreError
from docker.errors import APIError, BuildError, DockerException, ImageNotFound

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes.exchange import last_line


def dockerfile() -> str:
    """Return the text of the default image's Dockerfile."""
    return files("selffix.runners").joinpath("Dockerfile").read_text("utf-8")


def default_tag() -> str:
    """Return the default image's tag, which changes with its Dockerfile."""
    return f"selffix-sandbox:{hashlib.sha256(dockerfile().encode()).hexdigest()[:12]}"


def default_base() -> str:
    """Return the name of the image that the default one is built on."""
    return str(re.findall(r"^ARG BASE=(\S+)", dockerfile(), re.MULTILINE)[0])


def has_image(client: DockerClient, name: str) -> bool:
    """Whether the engine has this image already."""
    try:
        client.images.get(name)
    except ImageNotFound:
        return False
    return True


def ensure_default_image(client: DockerClient, warn: Callable[[str], None]) -> str:
    """Build the default image unless the engine has it, and return its tag."""
    tag, base = default_tag(), default_base()
    if has_image(client, tag):
        return tag
    try:
        # Pulled apart from the build, so that a machine with no registry is promised nothing.
        if not has_image(client, base):
            client.images.pull(base)
        warn(f"building the sandbox image {tag}; this takes a minute or two, once")
        client.images.build(fileobj=io.BytesIO(dockerfile().encode()), tag=tag, forcerm=True)
    except (APIError, BuildError) as error:
        reason = error.explanation if isinstance(error, APIError) else error.msg
        message = (
            f"cannot build the sandbox image from {base} ({last_line(str(reason))});"
            " name a local image with --image, or use --sandbox bubblewrap"
        )
        raise UnavailableError("no-image", message) from error
    except (StoreError, DockerException) as error:
        # Docker Desktop names a helper, which a service's PATH may not lead to.
        cause = error if isinstance(error, StoreError) else error.__cause__
        if not isinstance(cause, StoreError):
            raise
        message = (
            f"cannot build the sandbox image, as Docker's credential helper fails ({cause});"
            " put it on the PATH, or name a local image with --image"
        )
        raise UnavailableError("no-image", message) from error
    return tag
