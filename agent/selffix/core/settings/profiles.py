"""A host's profile: a TOML file in `hosts/`, or a `[hosts.NAME]` table of the settings."""

import tomllib
from functools import cache
from importlib.resources import files

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.hosts.hook import Host
from selffix.hosts.validate import described

_PROFILES = "selffix.hosts"


def host_of(settings: Settings) -> Host:
    name = settings.host
    if (table := settings.hosts.get(name)) is None:
        _require(name, [*host_names(), *settings.hosts], "unknown host")
        return _built_in(name)
    if table.extends is None:
        return described(name, table, None)
    _require(table.extends, host_names(), f"setting hosts.{name}.extends: no built-in host")
    return described(name, table, _built_in(table.extends))


def _require(name: str, known: list[str], complaint: str) -> None:
    if name not in known:
        raise UsageError("unknown-host", f"{complaint} {name!r}; choose one of: {', '.join(known)}")


def host_names() -> list[str]:
    names = (file.name for file in files(_PROFILES).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


@cache
def _built_in(name: str) -> Host:
    profile = tomllib.loads(files(_PROFILES).joinpath(f"{name}.toml").read_text("utf-8"))
    base = dict(_built_in(profile.pop("extends"))) if "extends" in profile else {}
    return Host.model_validate(base | profile | {"name": name})
