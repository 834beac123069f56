"""Tell whether a definition that a draft removes or reshapes takes all its callers along."""

from collections.abc import Iterator

from selffix.repair.gate.change import DraftChange, Objection
from selffix.skills.outline import Definition, Use
from selffix.skills.registry import owner_in


def unless_callers_move(
    objections: list[Objection], old: Definition, change: DraftChange
) -> list[Objection]:
    """Waive the objections to a helper's new name or signature if every caller moves with it.

    A helper is what other files of the draft used, and the host was not seen to call.
    """
    if not (objections and change.draft.others) or _host_may_call(old, change):
        return objections
    new = change.successor(old)
    files = (change.file, *change.snapshot.dependents)
    before = {file: _uses(file, change.before.files[file], old, old, change) for file in files}
    if not any(before.get(file) for file in change.draft.changes if file != change.file):
        return objections
    what, line = objections[0].message, objections[0].line
    left = [
        Objection(f"{what}, and line {use.line} of {file} {how}", line, doubtful)
        for file, uses in before.items()
        for use, how, doubtful in _left_behind(file, uses, old, new, change)
    ]
    if not left and "." in old.name and old.short_name != "__init__":
        return [Objection(f"{what}; its callers move with it, unless the host is one", line, True)]
    return left


def _host_may_call(old: Definition, change: DraftChange) -> bool:
    snapshot, incident = change.before, change.before.incident
    seen = [*snapshot.calls, *snapshot.further_calls]
    entered = {(it.file, it.function or "") for it in seen} | {
        (it.file, it.function or "") for it in (incident.entries if incident else ())
    }
    names = {part for file, name in entered if file == change.file for part in name.split(".")}
    return bool(old.decorators and old.kind == "function") or old.short_name in names


def _left_behind(
    file: str, before: list[Use], old: Definition, new: Definition | None, change: DraftChange
) -> Iterator[tuple[Use, str, bool]]:
    text = change.new.text if file == change.file else change.snapshot.files[file]
    meant = {use.code: use.binds for use in before}
    for use in _uses(file, text, old, new, change):
        if new is None:
            yield use, "still uses it", False
        elif use.fits is False or (use.fits and _is_misplaced(use, meant, old, new)):
            yield use, "still calls it the old way", False
        elif use.fits is None and use.code in meant and not use.only_imports:
            yield use, "uses it as before, in a way that cannot be checked", True


def _is_misplaced(
    use: Use, meant: dict[str, tuple[str, ...]], old: Definition, new: Definition
) -> bool:
    """Whether an untouched call now gives a value to another parameter, and no renamed one."""
    known, kept = (
        {it.name for it in version.signature.parameters} if version.signature else set()
        for version in (old, new)
    )
    pairs = zip(meant.get(use.code, ()), use.binds, strict=False)
    return any(was != now and (now in known or was in kept) for was, now in pairs)


def _uses(
    file: str, text: str, old: Definition, now: Definition | None, change: DraftChange
) -> list[Use]:
    if owner_in(change.before, file) is not change.format:
        return []
    signature = now.signature if now else None
    return list(change.format.uses_of(text, old.name, signature, own=file == change.file))
