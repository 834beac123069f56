"""Rules on work of the author's that the draft would lose."""

from collections import Counter
from collections.abc import Iterator

from selffix.formats.outline import Definition, Statement
from selffix.gate.change import Change, Objection

# Someone who deletes a line or two at the end of a file may well mean to.
_DELIBERATE_STATEMENTS = 2


def nothing_dropped(change: Change) -> Iterator[Objection]:
    old, new = change.old.outline, change.new.outline
    blank = not change.new.text.strip("\ufeff \t\r\n")
    if blank or ((old.statements or old.definitions) and not (new.statements or new.definitions)):
        yield Objection("the draft is empty")
        return
    for gone in change.gone:
        if not gone.entry_point and (gone.public or gone.short_name in change.members_used):
            yield Objection(f"the {gone.kind} `{gone.name}` is gone")
    yield from _cut_short(change)


def revert(change: Change) -> Iterator[Objection]:
    if change.draft.source == "revert":
        yield Objection("going back to an earlier version loses the work done since")


def _cut_short(change: Change) -> Iterator[Objection]:
    """A reply that ran out of room often still parses: it stops where the original went on."""
    if not change.new.outline.statements:
        return
    last = change.new.outline.statements[-1]
    lost = _lost_after(last, change)
    old, new = _function_around(last, change)
    if old and new and new.always_returns:
        lost = [statement for statement in lost if not old.holds(statement.line)]
    if not lost:
        return
    if old and new and old.always_returns and not new.always_returns:
        yield Objection(f"the draft is cut short: `{new.name}` stops before its end", last.line)
    else:
        message = f"the draft is cut short: it lacks the original from line {lost[0].line} on"
        yield Objection(message, last.line, doubtful=len(lost) <= _DELIBERATE_STATEMENTS)


def _lost_after(last: Statement, change: Change) -> list[Statement]:
    """What follows `last` in the original and is nowhere in the draft. Whole definitions that
    are gone are judged by name, not here."""
    before = change.old.outline.statements
    kept = Counter(statement.digest for statement in change.new.outline.statements)
    places = [index for index, statement in enumerate(before) if statement.digest == last.digest]
    if not places:
        return []
    cut = places[min(kept[last.digest], len(places)) - 1] + 1
    kept -= Counter(statement.digest for statement in before[:cut])
    return [
        statement
        for statement in before[cut:]
        if statement.digest not in kept
        and not any(gone.holds(statement.line) for gone in change.gone)
    ]


def _function_around(
    last: Statement, change: Change
) -> tuple[Definition | None, Definition | None]:
    """The function in which the draft ends, as it was and as it is."""
    for new in change.new.outline.definitions:
        if new.kind == "function" and new.holds(last.line):
            return change.old.definitions.get(new.name), new
    return None, None
