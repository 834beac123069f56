"""The seam between selffix and the programs that load skills."""

import pkgutil
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from selffix.core.records.incidents import Call, EntryPoint, Incident
from selffix.core.records.signals import Signal
from selffix.core.records.verdicts import Options
from selffix.core.settings.profiles import Host

if TYPE_CHECKING:
    from selffix.skills.catalog import Catalog


class Hook:
    """What data cannot say about a host. A profile may name a subclass."""

    groups: tuple[str, ...] = ()
    """The host's own kinds of name, which `names` looks up."""

    wants: tuple[re.Pattern[str], ...] | None = ()
    """The records that `restate` or `unfold` must see, beyond those that the profile's patterns
    match, severe ones, tracebacks and blocks. None for all: the log is then never sieved."""

    def see(self, catalog: "Catalog") -> None:
        """Told of the skills folder before the first record, and whenever it is read anew."""

    def names(self, group: str, catalog: "Catalog") -> dict[str, EntryPoint]:
        return {}

    def restate(self, signal: Signal) -> Iterable[Signal]:
        """What to read in place of a record. Every record comes here first, in order.

        A hook may remember earlier ones. To give a call's inputs, restate it as a call record:
        `fields` with `skill`, `function`, `args`, and `result` or `error`.
        """
        return (signal,)

    def unfold(self, text: str) -> str:
        """The record, with any exception in it laid out as Python prints a traceback."""
        return text

    def failed_call(self, text: str, incident: Incident, catalog: "Catalog") -> Call | None:
        """The call that led to a record's traceback, if the log tells all of its arguments."""
        return None

    def options(self, file: str, incident: Incident | None, catalog: "Catalog") -> list[Options]:
        """Of each instance of the skill that the file is part of, with one that failed first."""
        return []


def hook_of(host: Host) -> Hook:
    hook: Hook = pkgutil.resolve_name(host.hook)()
    return hook
