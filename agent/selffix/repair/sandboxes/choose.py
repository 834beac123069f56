"""Choose the sandbox that the settings ask for, or the first that works."""

import platform
from collections.abc import Callable

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import NoSandbox, Sandbox
from selffix.repair.sandboxes.exchange import base_job
from selffix.repair.sandboxes.pool import WarmPool
from selffix.repair.sandboxes.sharing import Startable

__all__ = ["open_sandbox", "reopen_pool"]


def open_sandbox(settings: Settings, warn: Callable[[str], None]) -> Sandbox:
    """Return the sandbox that the settings ask for, once it has run a trial job.

    One asked for by name that does not work raises UnavailableError; `auto` warns instead.
    """
    if settings.sandbox == "auto":
        return _first_that_works(settings, warn)
    if settings.sandbox == "none":
        return NoSandbox()
    suited = _suited(settings)
    sandbox = _open(settings.sandbox, settings, warn)
    if settings.sandbox not in suited:
        flag = "--image" if settings.image else "--host-python"
        warn(f"{flag} has no effect on the {settings.sandbox} sandbox; it is for {suited[0]}")
    return sandbox


def reopen_pool(name: str, settings: Settings, warn: Callable[[str], None]) -> WarmPool:
    """Start a pool of a sandbox that has run its trial job before. Ask it whether it `works`."""
    return WarmPool(_open(name, settings, warn, trial=False), base_job())


def _first_that_works(settings: Settings, warn: Callable[[str], None]) -> Sandbox:
    reasons = []
    for name in _suited(settings):
        try:
            return _open(name, settings, warn)
        except UnavailableError as error:
            reasons.append(error.message)
    warn(
        "NO SANDBOX: drafts will not be run, so proof stops at `parsed`. To get one: "
        + ". Or: ".join(reasons)
    )
    return NoSandbox()


def _suited(settings: Settings) -> list[str]:
    flags = {"docker": settings.image, "bubblewrap": settings.host_python or settings.host_node}
    # Without bubblewrap, `host_python` still tells the host's version.
    return [name for name in _possible() if flags[name]] or _possible()


def _possible() -> list[str]:
    return ["docker", "bubblewrap"] if platform.system() == "Linux" else ["docker"]


def _open(
    name: str, settings: Settings, warn: Callable[[str], None], *, trial: bool = True
) -> Startable:
    if name not in _possible():
        raise UnavailableError(f"no-{name}", f"{name} runs only on Linux; use Docker")
    if name == "bubblewrap":
        from selffix.repair.sandboxes.bubblewrap import open_bubblewrap

        return open_bubblewrap(settings, trial=trial)
    from selffix.repair.sandboxes.docker import open_docker

    return open_docker(settings, warn, trial=trial)
