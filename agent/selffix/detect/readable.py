"""Try whether the newest of a host's logs are still in a layout that is understood."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from selffix.core.errors import UnknownLayoutError
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.logs.file_names import absolute, expand
from selffix.detect.logs.looking_back import last_records
from selffix.hosts.hooks.base import hook_of
from selffix.skills.catalog import Catalog
from selffix.skills.registry import FORMATS

_NEWEST = 5
"""Of the files that one glob matches. The very newest may be a session that has done nothing."""


def logs_are_optional(settings: Settings) -> bool:
    """Whether the host can run without writing any log."""
    formats = host_of(settings).formats
    return any(not format.hosts_write_logs for format in FORMATS if format.name in formats)


def newest_files(pattern: str) -> list[str]:
    """Return the few files of a glob or name that were written last, the newest first."""
    files = filter(os.path.exists, expand(pattern))
    return sorted(files, key=os.path.getmtime, reverse=True)[:_NEWEST]


def not_understood(settings: Settings, pattern: str) -> Iterator[UnknownLayoutError]:
    """Yield an error for each of the newest files whose last records are in an unknown layout."""
    host = host_of(settings)
    if not (host.framing.databases or hook_of(host).joins_records) or not settings.skills.is_dir():
        return
    diagnoser = Diagnoser(settings, Catalog(settings))
    for log in map(absolute, newest_files(pattern)):
        try:
            with suppress(OSError):  # Whoever reads the log says so.
                diagnoser.recall(partial(list, last_records(log, host.framing)))
        except UnknownLayoutError as error:
            yield error
    yield from diagnoser.not_understood().values()
