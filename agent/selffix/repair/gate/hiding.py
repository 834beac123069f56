"""Rules against drafts that quiet the log and leave the fault."""

import re
from collections import Counter
from collections.abc import Iterator

from selffix.repair.gate.change import Change, Objection, Version, squeezed
from selffix.skills.facts import Fact, Kind

_CURE = "mend the cause, or catch the one expected error and give a real answer"


def no_swallowing(change: Change) -> Iterator[Objection]:
    added = change.gained("catch-all", "silence")
    for fact in added:
        if fact.kind == "catch-all":
            mild = fact.mild or (change.by_person and _is_retry(fact, change.new))
            yield Objection(f"{fact.detail} hides every failure; {_CURE}", fact.line, mild)
        else:
            message = f"`{fact.name}` is silenced and no answer is given; {_CURE}"
            yield Objection(message, fact.line, doubtful=True)
    failing = {squeezed(change.old.line(line)) for line in change.blamed_lines}
    if not added and change.old.parses:
        before = _covered(change.old)
        for code, line in _covered(change.new).items():
            if code in failing and code not in before:
                message = f"the failing line is moved to where its error is dropped; {_CURE}"
                yield Objection(message, line, doubtful=True)


def _is_retry(handler: Fact, version: Version) -> bool:
    """What it guards is done once more below it, where a failure does come out."""
    statements = version.outline.statements
    guarded = {s.digest for s in statements if handler.first_line <= s.line <= handler.last_line}
    return bool(guarded) and guarded <= {s.digest for s in statements if s.line > handler.last_line}


def _covered(version: Version) -> dict[str, int]:
    handlers = (it for it in version.facts("catch-all", "silence") if it.first_line)
    lines = (line for it in handlers for line in range(it.first_line, it.last_line + 1))
    return {squeezed(version.line(line)): line for line in lines}


def no_stubs(change: Change) -> Iterator[Objection]:
    stubs = change.gained("stub")
    for stub in stubs:
        worked = stub.name in change.old.definitions
        message = f"`{stub.name}` computes nothing; keep its work and mend the fault in it"
        # A new function that gives a constant is suspect only where the log missed a real one.
        missed = change.complains_of(stub.name.rpartition(".")[2])
        if worked or (missed and stub.line not in change.inherited):
            yield Objection(message, stub.line, stub.mild or not worked)
    for fact in () if stubs else change.gained("dead"):
        yield Objection("this puts code out of reach; mend that code instead", fact.line, True)
    if line := _only_deleted(change):
        message = f"the failing line {line} is deleted, and nothing does its work"
        yield Objection(message, doubtful=True)


def _only_deleted(change: Change) -> int | None:
    incident, old = change.subject.incident, change.old.outline
    if not (incident and incident.kind == "runtime" and change.old.parses):
        return None
    after = {statement.digest for statement in change.new.outline.statements}
    if _code_lines(change.new) - _code_lines(change.old):
        return None
    gone = (it.line for it in old.statements if it.digest not in after)
    return next((line for line in gone if line in change.blamed_lines), None)


def _code_lines(version: Version) -> Counter[str]:
    """Counted, since a mended line may read like one that the file has elsewhere."""
    lines = (squeezed(re.sub(r"(?:^|\s)[#;].*", "", line)) for line in version.lines)
    return Counter(line for line in lines if line not in ("", "pass"))


def keeps_checks(change: Change) -> Iterator[Objection]:
    cure = "keep it, and mend the fault elsewhere"
    removed = [*_removed(change, "refusal", cure), *_removed(change, "check", cure)]
    yield from removed
    kept = {fact.name for fact in change.new.facts("bound")}
    changed = {it.line for it in change.old.facts("bound") if it.name not in kept}
    for line in () if removed else changed:
        yield Objection(f"the limit that line {line} enforced has changed; {cure}", None, True)


def keeps_logging(change: Change) -> Iterator[Objection]:
    cure = "keep it at its level, and mend what it reports"
    # People do remove noise, and demote what proved harmless.
    for objection in [*_removed(change, "alarm", cure)] or _removed(change, "log", cure):
        yield objection._replace(doubtful=True)


def _removed(change: Change, kind: Kind, cure: str) -> Iterator[Objection]:
    """What has moved or been reworded is still counted, so only a smaller count is a loss."""
    before, after = change.old.facts(kind), change.new.facts(kind)
    if len(after) >= len(before):
        return
    replaced, names = change.gained("refusal", "check"), {fact.name for fact in after}
    for fact in change.lost(kind)[: len(before) - len(after)]:
        sure = kind == "refusal" and fact.name not in names and _is_bystander(fact, change)
        message = f"`{change.old.line(fact.line).strip()}` (line {fact.line}) is gone; {cure}"
        doubtful = not sure or fact.mild or bool(replaced) or change.by_person
        yield Objection(message, doubtful=doubtful)


def _is_bystander(fact: Fact, change: Change) -> bool:
    """The log shows that the failure was another, so the fix has no need to remove this."""
    incident = change.subject.incident
    located = bool(incident and incident.file == change.subject.file and incident.line)
    return located and fact.line not in change.blamed_lines
