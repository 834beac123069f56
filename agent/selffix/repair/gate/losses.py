"""Rules on work of the author's that the draft would lose."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from selffix.repair.gate.change import Change, Objection, Version
from selffix.skills.outline import Definition, Statement

# Someone who deletes a line or two at the end of a file may well mean to.
_DELIBERATE_STATEMENTS = 2
# Each is compared with every new name.
_MOST_RENAMED = 50


def nothing_dropped(change: Change) -> Iterator[Objection]:
    old, new = change.old.outline, change.new.outline
    blank = not change.new.text.strip("\ufeff \t\r\n")
    if blank or ((old.statements or old.definitions) and not (new.statements or new.definitions)):
        yield Objection("the draft is empty")
        return
    for gone in change.gone:
        if not gone.entry_point and (gone.public or gone.short_name in change.members_used):
            renamed = change.by_person and _has_near_namesake(gone, change)
            yield Objection(f"the {gone.kind} `{gone.name}` is gone", doubtful=renamed)
    # A reply that ran out of room often still parses.
    if objection := _lost_result(change) or _lost_tail(change):
        yield objection


def revert(change: Change) -> Iterator[Objection]:
    if change.draft.source == "revert":
        yield Objection("going back to an earlier version loses the work done since")


def _has_near_namesake(gone: Definition, change: Change) -> bool:
    if len(change.gone) > _MOST_RENAMED:
        return False
    added = [new.name for new in change.added if new.kind == gone.kind]
    return gone.short_name not in change.members_used and bool(get_close_matches(gone.name, added))


def _lost_result(change: Change) -> Objection | None:
    """The draft's last function used to end by giving a result, and now just stops."""
    old, new = _last_function(change)
    if not (old and new and old.gives_result and old.always_returns) or new.always_returns:
        return None
    shorter = _length(new, change.new) < _length(old, change.old)
    message = f"the draft is cut short: `{new.name}` stops without giving a result"
    return Objection(message, new.last_line, doubtful=not shorter)


def _lost_tail(change: Change) -> Objection | None:
    """The draft ends on a statement after which the original went on."""
    if not change.new.outline.statements:
        return None
    last = change.new.outline.statements[-1]
    lost = _lost_after(last, change)
    old, new = _last_function(change)
    if old and new and new.always_returns:
        lost = [statement for statement in lost if not old.holds(statement.line)]
    if not lost:
        return None
    message = f"the draft is cut short: it lacks the original from line {lost[0].line} on"
    return Objection(message, last.line, doubtful=len(lost) <= _DELIBERATE_STATEMENTS)


def _lost_after(last: Statement, change: Change) -> list[Statement]:
    """What follows `last` in the original and is nowhere in the draft. Whole definitions that
    are gone are judged by name, not here."""
    before = change.old.outline.statements
    kept = Counter(statement.digest for statement in change.new.outline.statements)
    places = [index for index, statement in enumerate(before) if statement.digest == last.digest]
    if len(places) < kept[last.digest]:
        return []  # It is new there, even if the original has its like further up.
    cut = places[kept[last.digest] - 1] + 1
    kept -= Counter(statement.digest for statement in before[:cut])
    gone = {line for it in change.gone for line in it.lines}
    return [it for it in before[cut:] if it.digest not in kept and it.line not in gone]


def _last_function(change: Change) -> tuple[Definition | None, Definition | None]:
    """The function with which the draft ends, as it was and as it is."""
    outline = change.new.outline
    for new in outline.definitions[-1:]:
        if new.kind == "function" and all(s.line <= new.last_line for s in outline.statements):
            return change.old.definitions.get(new.name), new
    return None, None


def _length(definition: Definition, version: Version) -> int:
    return sum(definition.holds(statement.line) for statement in version.outline.statements)
