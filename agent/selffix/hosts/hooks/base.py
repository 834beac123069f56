"""The `Hook` class, which a host overrides where its profile's patterns are not enough."""

import pkgutil
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from selffix.core.records.incidents import Call, EntryPoint, Incident
from selffix.core.records.signals import Sieve, Signal
from selffix.core.records.verdicts import Options
from selffix.core.settings.profiles import Host

if TYPE_CHECKING:
    from selffix.skills.catalog import Catalog


class Hook:
    """Adapts one host's log and names for the diagnoser. Each default changes nothing."""

    groups: tuple[str, ...] = ()
    """The host's own kinds of name, which `names` looks up."""

    wants: tuple[re.Pattern[str], ...] | None = ()
    """The records that `restate` or `unfold` must see, beyond those that the profile's patterns
    match, severe ones, tracebacks and blocks. None leaves it to `sieve`."""

    joins_records = False
    """A record may mean nothing without earlier ones. So `restate` is shown the last records before
    the place where the reading of a log resumes, and what it makes of those is dropped."""

    def see(self, catalog: "Catalog") -> None:
        """Note the skills folder. Called before the first record, and whenever it is read anew."""

    def sieve(self, catalog: "Catalog") -> Sieve:
        """Return what picks the records that `restate` must see, if `wants` is None."""
        return lambda records: {*range(len(records))}

    def names(self, group: str, catalog: "Catalog") -> dict[str, EntryPoint]:
        """Return the entry point behind each name of one of `groups`."""
        return {}

    def finder(self, group: str, catalog: "Catalog") -> Callable[[str], EntryPoint | None]:
        """Return the way to look up those names. Override it if they are too many to list."""
        return self.names(group, catalog).get

    def restate(self, signal: Signal) -> Iterable[Signal]:
        """Return what to read in place of a record. Every record comes here first, in order.

        A hook may remember earlier ones. To give a call's inputs, restate it as a call record:
        `fields` with `skill`, `function`, `args`, and `result` or `error`.
        """
        return (signal,)

    def not_understood(self) -> dict[str, str]:
        """Return the logs whose latest records are in an unknown layout, each with the sign."""
        return {}

    def unfold(self, text: str) -> str:
        """Return the record with any exception in it laid out as Python prints a traceback."""
        return text

    def failed_call(self, text: str, incident: Incident, catalog: "Catalog") -> Call | None:
        """Return the call that led to a record's traceback, if the log tells all its arguments."""
        return None

    def options(self, file: str, incident: Incident | None, catalog: "Catalog") -> list[Options]:
        """Return the configured options of each instance of a file's skill, a failed one first."""
        return []


def hook_of(host: Host) -> Hook:
    """Import the hook that a host's profile names, and return a new instance."""
    hook: Hook = pkgutil.resolve_name(host.hook)()
    return hook
