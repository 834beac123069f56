"""Check a host that the settings describe in a `[hosts.NAME]` table."""

import re
from collections.abc import Iterator

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.profiles import Host, host_of
from selffix.hosts.hooks.base import hook_of

_OF_A_FAILURE = ("function", "message", "line", "source")


def check_host(settings: Settings) -> None:
    """Raise a UsageError if the host is unknown, or its own table cannot work."""
    host = host_of(settings)
    for key, problem in _problems(host) if host.name in settings.hosts else ():
        raise UsageError("bad-setting", f"setting hosts.{host.name}.{key}: {problem}")


def _problems(host: Host) -> Iterator[tuple[str, str]]:
    from selffix.skills.registry import FORMATS

    formats = [format.name for format in FORMATS]
    for unknown in sorted(set(host.formats) - set(formats)):
        yield "formats", f"unknown format {unknown!r}; choose from: {', '.join(formats)}"
    names = ["skill", "file", *hook_of(host).groups]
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
        yield from _strange_groups("pain", rule.pattern, [*names, *_OF_A_FAILURE])
    for header in host.framing.headers:
        yield from _strange_groups("framing", re.compile(header), ["time", "level", "logger"])


def _strange_groups(
    key: str, pattern: re.Pattern[str], known: list[str]
) -> Iterator[tuple[str, str]]:
    for group in pattern.groupindex:
        if group not in known:
            yield key, f"unknown group {group!r}; choose from: {', '.join(known)}"
