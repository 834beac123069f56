"""Make a host of a `[hosts.NAME]` table."""

import re
from collections.abc import Iterator
from typing import Any

from selffix.core.errors import UsageError
from selffix.core.settings.hosts import CustomHost
from selffix.hosts.hook import Host

_RELOAD_ADVICE = (
    "Unless this host watches its files, set reload.command, or reload.signal and reload.pid_file."
)


def described(name: str, table: CustomHost, base: Host | None) -> Host:
    below = base.model_dump() if base else {"reload_advice": _RELOAD_ADVICE}
    own = table.model_dump(exclude_defaults=True, exclude={"extends"})
    host = Host.model_validate(_laid_over(below, own) | {"name": name})
    for key, problem in _problems(host):
        raise UsageError("bad-setting", f"setting hosts.{name}.{key}: {problem}")
    return host


def _laid_over(below: Any, own: Any) -> Any:
    if isinstance(below, dict):
        return below | {key: _laid_over(below.get(key), value) for key, value in own.items()}
    return (*own, *below) if isinstance(below, tuple) else own


def _problems(host: Host) -> Iterator[tuple[str, str]]:
    from selffix.skills.registry import FORMATS

    formats = [format.name for format in FORMATS]
    for unknown in sorted(set(host.formats) - set(formats)):
        yield "formats", f"unknown format {unknown!r}; choose from: {', '.join(formats)}"
    names = ["skill", "file", *host.make_hook().groups]
    names += [f"{name}s" for name in names]
    naming = {
        "mentions": host.mentions,
        "logger": filter(None, [host.logger]),
        "copies": filter(None, [host.copies]),
        "success": host.success,
        "loaded": host.loaded,
    }
    for key, patterns in naming.items():
        for pattern in patterns:
            yield from _strange_groups(key, pattern, [*names, "function"])
            if not pattern.groupindex.keys() & names:
                yield key, f"{pattern.pattern!r} names no skill; add a group (?P<skill>...)"
    for rule in host.pain:
        yield from _strange_groups("pain", rule.pattern, [*names, "function", "message", "line"])
    for header in host.framing.headers:
        yield from _strange_groups("framing", re.compile(header), ["time", "level", "logger"])


def _strange_groups(
    key: str, pattern: re.Pattern[str], known: list[str]
) -> Iterator[tuple[str, str]]:
    for group in pattern.groupindex:
        if group not in known:
            yield key, f"unknown group {group!r}; choose from: {', '.join(known)}"
