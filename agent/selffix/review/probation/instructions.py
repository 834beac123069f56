"""Tell whether a command that an agent ran is one that a fix of the instructions has mended."""

from collections.abc import Collection

from selffix.core.records.proposals import Fix
from selffix.skills.command_lines import Command
from selffix.skills.instructions import Instructions, plain_values


def is_mended_command(
    fix: Fix, file: str, command: str, given: Collection[str] | None = None
) -> bool:
    """Whether the fix wrote this documented command in place of a stale one.

    `given` are the words of a run of it, which must then include what the fix changed.
    """
    stale = fix.incident.stale
    if not stale or file != stale.file or file not in fix.changes:
        return False
    old, new = (
        Instructions.among(dict.fromkeys(fix.all_hashes, "") | texts, file, "")
        for texts in (fix.originals, fix.changes)
    )
    return any(
        given is None or _changed_words(before, after) <= set(given)
        for before, after in old.successors_in(new, old.stale_commands(stale)).items()
        if str(after) == command
    )


def _changed_words(before: Command, after: Command) -> set[str]:
    """The new options, and values in place of others. A value that was only added is a sample."""
    old, new = plain_values(before), plain_values(after)
    return set(after.options()) - set(before.options()) | (new - old if old - new else set())
