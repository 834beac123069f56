"""Real work whose result is the same each time is done once in a run."""

import sqlite3
from dataclasses import replace
from functools import cache

import typer.main
from sqlalchemy import Pool, event

from selffix.core.records.base import sha256
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.sandboxes.choose import open_sandbox

_results = {}


class _Remembering(Sandbox):
    """Bubblewrap, which runs each distinct job only once."""

    name, runs_code = "bubblewrap", True

    def __init__(self, settings):
        self._settings = settings

    def run(self, job):
        key = sha256(repr((job, self._settings.limits)))
        if key not in _results:
            _results[key] = replace(_bubblewrap(), settings=self._settings).run(job)
        return _results[key]


@cache
def _bubblewrap():
    return open_sandbox(Settings(sandbox="bubblewrap"), print)


def thrifty_sandbox(settings, warn):
    """For tests that need a proven fix, and are about what happens to it."""
    if settings.sandbox == "bubblewrap" and not (settings.host_python or settings.image):
        return _Remembering(settings)
    return open_sandbox(settings, warn)


@event.listens_for(Pool, "connect")
def _never_wait_for_the_disk(connection, _record):
    """That guards against a loss of power, which no test causes."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


typer.main.get_command = cache(typer.main.get_command)  # Or each command builds them all.
