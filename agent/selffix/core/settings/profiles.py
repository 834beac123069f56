"""Look up a host's profile: a file in `hosts/profiles/`, or a `[hosts.NAME]` table."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.hosts import CustomHost, LogProfile, Naming

_PROFILES = "selffix.hosts.profiles"

_RELOAD_ADVICE = (
    "Unless this host watches its files, set reload.command, or reload.signal and reload.pid_file."
)


class Host(LogProfile):
    """A host's whole profile, with what it extends filled in."""

    name: str
    reload_advice: str
    """How the host comes to run a changed file, in words for a person."""
    restarts: bool = False
    """Only a restart loads new code, so one reload serves all files of a fix."""
    formats: tuple[str, ...] = ("python",)
    """The kinds of skill that it loads."""
    dialect: str = "agent-skills"
    """Whose reading of SKILL.md it shares."""
    hook: str = "selffix.hosts.hooks.base:Hook"
    """A `Hook`, as `module:Class`. It is imported when a log is first read."""

    folder: str | None = None
    """The name of a skills folder that only this host has, which saves naming the host."""
    package: str | None = None
    """The Python distribution that is the host, and that the sandbox should have."""
    version_file: str | None = None
    """Where the host notes its version. Like the next two, it is beside the skills folder."""
    private: tuple[str, ...] = ()
    """Folders whose files are never read as a skill's, even through a link."""
    logins: tuple[str, ...] = ()
    """Globs for files whose passwords and tokens are masked wherever they turn up."""

    names: tuple[Naming, ...] = ("skill", "path")
    """What a `skill` group may hold, in order: a skill's name, the end of a file's path without
    its extension, or a name that a file registers."""


def host_of(settings: Settings) -> Host:
    """Return the profile of the host that the settings name."""
    name = settings.host
    if (table := settings.hosts.get(name)) is None:
        _require(name, [*host_names(), *settings.hosts], "unknown host")
        return _built_in(name)
    if table.extends is None:
        return _custom_host(name, table, None)
    _require(table.extends, host_names(), f"setting hosts.{name}.extends: no built-in host")
    return _custom_host(name, table, _built_in(table.extends))


def _require(name: str, known: list[str], complaint: str) -> None:
    if name not in known:
        raise UsageError("unknown-host", f"{complaint} {name!r}; choose one of: {', '.join(known)}")


@cache
def host_names() -> list[str]:
    """Return the names of the built-in hosts."""
    names = (file.name for file in files(_PROFILES).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def host_with_folder(name: str) -> str | None:
    """Return the built-in host that a skills folder of this name gives away."""
    line = f'\nfolder = "{name}"\n'  # Every command asks, so no profile is parsed for it.
    return next((host for host in host_names() if line in _text_of(host)), None)


def _text_of(name: str) -> str:
    return files(_PROFILES).joinpath(f"{name}.toml").read_text("utf-8")


@cache
def _built_in(name: str) -> Host:
    profile = tomllib.loads(_text_of(name))
    base = dict(_built_in(profile.pop("extends"))) if "extends" in profile else {}
    return Host.model_validate(base | profile | {"name": name})


def _custom_host(name: str, table: CustomHost, base: Host | None) -> Host:
    below = base.model_dump() if base else {"reload_advice": _RELOAD_ADVICE}
    own = table.model_dump(exclude_defaults=True, exclude={"extends"})
    return Host.model_validate(_overlay(below, own) | {"name": name})


def _overlay(below: Any, own: Any) -> Any:
    if isinstance(below, dict):
        return below | {key: _overlay(below.get(key), value) for key, value in own.items()}
    return (*own, *below) if isinstance(below, tuple) else own
