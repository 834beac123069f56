from selffix.core.settings.base import Regex, Regexes, Section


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
