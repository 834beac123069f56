"""The rule that whatever the host or another skill could call, it still can."""

from collections.abc import Iterator
from difflib import get_close_matches

from selffix.repair.gate.change import Change, Objection
from selffix.skills.outline import Definition, Signature


def same_entry_points(change: Change) -> Iterator[Objection]:
    wanted = [new.short_name for new in change.added if change.complains_of(new.short_name)]
    for old in change.gone:
        if old.entry_point:
            # The host missed `initialize`, and the draft has it where `initalize` was.
            respelt = bool(get_close_matches(old.short_name, wanted, cutoff=0.8))
            yield Objection(f"the {old.kind} `{old.name}` is gone", None, respelt)
    for old in change.old.definitions.values():
        if not old.entry_point or not (new := change.successor(old)):
            continue
        if new.kind != old.kind:
            yield Objection(f"`{old.name}` is no longer a {old.kind}", new.first_line)
        elif new.name == old.name:
            yield from _asynchrony(old, new, change)
            yield from _decorators(old, new, change)
            yield from _parameters(old, new, change)


def _asynchrony(old: Definition, new: Definition, change: Change) -> Iterator[Objection]:
    if old.asynchronous != new.asynchronous:
        # An `await` outside an async function is a syntax error that this mends.
        needed = new.asynchronous and any(
            old.holds(problem.line or 0) for problem in change.old.syntax_problems
        )
        how = "has become" if new.asynchronous else "is no longer"
        yield Objection(f"`{old.name}` {how} async", new.first_line, needed)


def _decorators(old: Definition, new: Definition, change: Change) -> Iterator[Objection]:
    before, after = change.old.decorators[old.name], change.new.decorators[new.name]
    for mark in before:
        kept = [other for other in after if other.name == mark.name]
        if not kept:
            message = f"`{old.name}` has lost its decorator `{mark.name}`"
            yield Objection(message, new.first_line, mark.line in change.blamed_lines)
        elif all(other.arguments != mark.arguments for other in kept):
            message = f"`{old.name}` gives other arguments to its decorator `{mark.name}`"
            yield Objection(message, kept[0].line, doubtful=True)


def _parameters(old: Definition, new: Definition, change: Change) -> Iterator[Objection]:
    if old.signature and new.signature:
        if broken := next(_broken_calls(old.signature, new.signature), None):
            names = {p.name for p in new.signature.parameters}
            names -= {p.name for p in old.signature.parameters}
            asked = any(map(change.complains_of, {old.short_name, *names}))
            yield Objection(f"`{old.name}` {broken}", new.first_line, asked)
    elif old.signature:
        message = f"`{old.name}` can no longer be called as it was"
        yield Objection(message, new.first_line, change.complains_of(old.short_name))


def _broken_calls(old: Signature, new: Signature) -> Iterator[str]:
    """Ways in which a call that suited the old signature would not suit the new."""
    by_name = {parameter.name: parameter for parameter in reversed(new.parameters)}
    by_place = {parameter.position: parameter for parameter in new.parameters}
    pairs = [
        (it, by_name.get(it.name) if it.by_name else by_place.get(it.position))
        for it in old.parameters
    ]
    for before, after in pairs:
        if not after:
            yield f"no longer takes `{before.name}`"
        elif before.position is not None and after.position != before.position:
            yield f"takes `{before.name}` in another place"
        elif before.by_name and not after.by_name:
            yield f"no longer takes `{before.name}` by name"
        elif after.required and not before.required:
            yield f"now requires `{before.name}`"
    kept = {after for _, after in pairs}
    yield from (f"now requires `{p.name}`" for p in new.parameters if p.required and p not in kept)
    if old.more_positional and not new.more_positional:
        yield "no longer takes any number of arguments"
    if old.more_named and not new.more_named:
        yield "no longer takes other named arguments"
