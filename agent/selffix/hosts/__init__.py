"""The hosts that selffix knows: a profile each, in the TOML files of this package."""

import tomllib
from functools import cache
from importlib.resources import files

from selffix.errors import UsageError
from selffix.hosts.profile import Host
from selffix.settings import Settings

__all__ = ["Host", "host_names", "host_of"]


def host_of(settings: Settings) -> Host:
    if settings.host not in host_names():
        known = ", ".join(host_names())
        raise UsageError("unknown-host", f"unknown host {settings.host!r}; choose one of: {known}")
    return _built_in(settings.host)


def host_names() -> list[str]:
    names = (file.name for file in files(__name__).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


@cache
def _built_in(name: str) -> Host:
    profile = tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))
    return Host.model_validate({"name": name, **profile})
