"""Settings that say what counts as a failure, and describe a host's log.

Patterns say whose line it is with named groups: `skill` (a name), `file` (a path), `function`, and
any kind of name that the host's hook lists. In the plural, such as `skills`, a group holds several.
"""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, PositiveInt, TypeAdapter

from selffix.core.records.incidents import Kind
from selffix.core.settings.base import ALLOW_ONE_STRING, Regex, Regexes, Section, Strings

_REGEX = TypeAdapter(Regex)
Naming = Literal["skill", "path", "identity"]


class Database(Section):
    """How to read a SQLite database as a log. The first whose `query` fits is used."""

    query: str
    """A `SELECT` of each record's `row` (its rowid), `key` (text that is its alone) and `time`.
    The object in a column `json`, plain or zstd, and any other columns are the record's fields. A
    row is read again for as long as its column `unfinished` is true."""
    folder: str | None = None
    """A `SELECT` of the working folder of a record's `session_id`, which is given as `?`."""
    moved: str | None = None
    """A `SELECT` that is true if the host writes records which `query` does not see."""


class Framing(Section):
    """Where records begin and end, beyond the built-in layouts."""

    headers: Regexes = ()
    """Prefixes that start a record, with the groups `time`, `level` and `logger`."""
    block_start: Regex | None = None
    """Text that opens a run of prefixed lines which make one record."""
    block_end: Regex | None = None
    """Text that closes such a run."""
    continues: Regexes = ()
    """How unindented lines that continue a record start. By default, any under a header does."""
    chat: Regexes = ()
    """The words before a logged chat message, which is the rest of the record.

    A bare traceback below it is part of the message too.
    """
    databases: tuple[Database, ...] = ()


def _check_regex(pattern: object) -> object:
    """Say what is wrong with a pattern, which pydantic's own error does not."""
    return _REGEX.validate_python(pattern) if isinstance(pattern, str) else pattern


Pattern = Annotated[re.Pattern[str], BeforeValidator(_check_regex)]
Patterns = Annotated[tuple[Pattern, ...], ALLOW_ONE_STRING]


class Pain(Section):
    """What counts as a failure in any log."""

    words: Strings = ("REJECTED", "ERROR", "hallucinated", "Syntax error")
    """A record with one of these words, in any case, may be a failure."""
    patterns: Regexes = ()
    """Regular expressions for more failures. A group `skill` or `file` says whose."""
    ignore: Regexes = ()
    """Regular expressions for records that are never failures."""
    rejections: PositiveInt = 3
    """How often the host must refuse a skill's actions, or cut a call off as it stops, before a
    repair."""


class FailureRule(Section):
    """One way in which the host reports a failure. The first that matches decides."""

    pattern: Pattern
    """The failure's line. It may also have the groups `message` and `line`, and for a
    `warning` the line's code as `source`."""
    kind: Kind | None = None
    """The incident's kind. By default, the record's words decide."""
    certain: bool = False
    """The kind stands even if the words sound like trouble in the environment."""
    secondhand: bool = False
    """Counts only if no other record gives the cause."""
    recurring: bool = False
    """Repairable only once it has happened `pain.rejections` times."""
    advice: str | None = None
    """What a person can do. The failure is then repairable only with a traceback."""


class LogProfile(Section):
    """What a host's log records mean."""

    framing: Framing = Framing()
    mentions: Patterns = ()
    """Patterns for the skill's name in any other failure."""
    logger: Pattern | None = None
    """A pattern for the skill's name in a logger's name."""
    copies: Pattern | None = None
    """A pattern for the whole path of a copy that the host runs instead of a skill's file."""

    pain: tuple[FailureRule, ...] = ()
    echo: Patterns = ()
    """Lines that only accompany a failure."""
    misleading: Patterns = ()
    """Records whose traceback is ignored, as it repeats or hides the cause."""
    success: Patterns = ()
    """Lines that show a good call. A fix for a failing call needs one to end `healed`."""
    loaded: Patterns = ()
    """Lines that show one skill loaded, which starts probation."""
    started: Patterns = ()
    """Lines that show every skill loaded."""


class CustomHost(LogProfile):
    """Your own host. Patterns are Python regular expressions, searched in a record without its
    header. They name a skill with the group `skill` or `file` (`skills` or `files` for several),
    and may add `function`."""

    extends: str | None = None
    """A built-in host to start from. Your lists go before its lists; other values replace its
    values."""
    reload_advice: str | None = None
    """What `doctor` says when no reload step is set."""
    restarts: bool = False
    """Only a restart loads new code, so the reload step runs once for a fix of several files."""
    formats: Strings = ()
    """The kinds of skill it loads: `python` (the default), `lisp` or `agent-skills`."""
    dialect: str | None = None
    """The built-in host whose reading of SKILL.md it shares."""
    names: Annotated[tuple[Naming, ...], ALLOW_ONE_STRING] = ()
    """What a `skill` group holds: a `skill` name or the end of a `path` (by default both), or an
    `identity` that the file registers."""
