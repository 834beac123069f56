"""The seam between selffix and the programs that load skills.

Patterns say whose line it is with named groups: `skill` (a name), `file` (a path), `function`, and
any kind of name that the hook lists. In the plural, such as `skills`, a group holds several names.
"""

import pkgutil
from collections.abc import Iterable
from re import Pattern
from typing import TYPE_CHECKING, Literal

from selffix.records.incidents import Entry, Kind
from selffix.records.signals import Signal
from selffix.settings.base import Section
from selffix.settings.framing import Framing

if TYPE_CHECKING:
    from selffix.catalog import Catalog

Patterns = tuple[Pattern[str], ...]


class Hook:
    """What data cannot say about a host. A profile may name a subclass."""

    groups: tuple[str, ...] = ()
    """The host's own kinds of name, which `names` looks up."""

    def names(self, group: str, catalog: "Catalog") -> dict[str, Entry]:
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


class Rule(Section):
    """One way in which a host reports a failure."""

    pattern: Pattern[str]
    """It may also have the groups `message` and `line`."""
    kind: Kind | None = None
    """By default, the words of the record decide."""
    secondhand: bool = False
    """Another record usually has the traceback, and this one counts only without it."""
    advice: str | None = None
    """Makes the failure not repairable, unless the record has a traceback."""


class Host(Section):
    name: str
    reload_advice: str
    """How the host comes to run a changed file, in words for a person."""
    formats: tuple[str, ...] = ("python",)
    """The kinds of skill that it loads."""
    dialect: str = "agent-skills"
    """Whose reading of SKILL.md it shares."""
    framing: Framing = Framing()
    hook: str = f"{__name__}:Hook"
    """A `Hook`, as `module:Class`. It is imported when a log is first read."""

    names: tuple[Literal["skill", "path", "identity"], ...] = ("skill", "path")
    """What a `skill` group may hold, in order: a skill's name, the end of a file's path without
    its extension, or a name that a file registers."""
    mentions: Patterns = ()
    """Where a failure that matches no rule names its skill."""
    logger: Pattern[str] | None = None
    """Where a logger's name does."""

    pain: tuple[Rule, ...] = ()
    echo: Patterns = ()
    """Lines that only accompany a failure."""
    success: Patterns = ()
    loaded: Patterns = ()
    started: Patterns = ()
    """The host has read every skill anew."""

    def make_hook(self) -> Hook:
        hook: Hook = pkgutil.resolve_name(self.hook)()
        return hook
