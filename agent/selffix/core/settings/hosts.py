"""What counts as a failure, and how a host's log is described.

Patterns say whose line it is with named groups: `skill` (a name), `file` (a path), `function`, and
any kind of name that the host's hook lists. In the plural, such as `skills`, a group holds several.
"""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, PositiveInt, TypeAdapter

from selffix.core.records.incidents import Kind
from selffix.core.settings.base import OR_ONE, Regex, Regexes, Section, Strings

_REGEX = TypeAdapter(Regex)
Naming = Literal["skill", "path", "identity"]


class Framing(Section):
    """Where a host's log records begin and end, beyond the common layouts that are built in."""

    headers: Regexes = ()
    """Prefixes that start a record. Groups: `time`, `level`, `logger`; the rest is the text."""
    block_start: Regex | None = None
    """Text that opens a run of prefixed lines which make one record together."""
    block_end: Regex | None = None
    """Text that closes such a run."""
    continues: Regexes = ()
    """How the unindented lines that go on with a record start. By default, any under a header."""
    chat: Regexes = ()
    """The words before a logged chat message. The rest of the record is that message."""


def _explained(pattern: object) -> object:
    """pydantic's own error does not say what is wrong with a pattern."""
    return _REGEX.validate_python(pattern) if isinstance(pattern, str) else pattern


Pattern = Annotated[re.Pattern[str], BeforeValidator(_explained)]
Patterns = Annotated[tuple[Pattern, ...], OR_ONE]


class Pain(Section):
    words: Strings = ("REJECTED", "ERROR", "hallucinated", "Syntax error")
    """A record with one of these, in any letter case, may be a failure."""
    patterns: Regexes = ()
    """More failures. A group named `skill` or `file` says whose."""
    ignore: Regexes = ()
    """Records that are never failures."""
    rejections: PositiveInt = 3
    """A skill whose actions the host refuses is repaired once that has happened this often."""


class Rule(Section):
    """One way in which a host reports a failure."""

    pattern: Pattern
    """It may also have the groups `message` and `line`."""
    kind: Kind | None = None
    """By default, the words of the record decide."""
    certain: bool = False
    """The kind stands even if the words sound like trouble in the environment."""
    secondhand: bool = False
    """Another record usually has the traceback, and this one counts only without it."""
    recurring: bool = False
    """Repairable only once it has happened `pain.rejections` times."""
    advice: str | None = None
    """Makes the failure not repairable, unless the record has a traceback."""


class LogProfile(Section):
    """What a host's log records mean."""

    framing: Framing = Framing()
    mentions: Patterns = ()
    """Where a failure that matches no rule names its skill."""
    logger: Pattern | None = None
    """Where a logger's name does."""
    copies: Pattern | None = None
    """The whole path, in a traceback, of a copy that the host runs in place of a skill's file."""

    pain: tuple[Rule, ...] = ()
    echo: Patterns = ()
    """Lines that only accompany a failure."""
    misleading: Patterns = ()
    """Records whose traceback repeats or hides the cause. Only the words before it are read."""
    success: Patterns = ()
    loaded: Patterns = ()
    started: Patterns = ()
    """The host has read every skill anew."""


class CustomHost(LogProfile):
    """A `[hosts.NAME]` table. Its lists go before those of the host that it extends."""

    extends: str | None = None
    reload_advice: str | None = None
    formats: Strings = ()
    dialect: str | None = None
    names: Annotated[tuple[Naming, ...], OR_ONE] = ()
