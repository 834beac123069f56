"""Tell from the lines that a captured success ran whether the code that had failed did its work."""

from collections.abc import Sequence

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Call
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.verify.rewrite import Rewrite
from selffix.skills.catalog import Catalog

_RETURNS_TEXT = regex(r"""\s*return \(?f?['"]""")
_PURPOSE = regex(r"\s*(return\b|[\w.\[\]'\"]+ ?[-+:]?=(?!=)|(?:await )?[\w.]+\()")


def did_the_work(settings: Settings, fix: Fix, call: Call, others: Sequence[Call]) -> bool:
    """Whether the call got through the line that failed, or its heir, and came by a value there.

    To catch the error, to leave early or to fall back on a constant does not count, nor does it
    in a new helper, of which the `others` tell.
    """
    run, incident, file = call.capture, fix.incident, fix.blamed
    original = fix.originals.get(file) or Catalog(settings).text(file)
    if not (run and original and incident.line and call.file == file == incident.file):
        return False
    if run.sha256 != sha256(fix.changes.get(file, original)):
        return False
    snapshot = Snapshot(file=file, files={file: original} | fix.originals, incident=incident)
    rewrite = Rewrite(DraftChange(snapshot, fix.draft, settings))
    ran = set(run.ran)
    if (
        not (heirs := ran & _heirs(rewrite, incident.line))
        or ran & rewrite.refusals & rewrite.exits
    ):
        return False
    if rewrite.gives_result(incident.line) and not (run.gave and max(ran) not in run.empty):
        return False
    last = max(heirs)
    if _helper_gives_up(rewrite, rewrite.change.new.line(last), others):
        return False
    # A statement that hands on no value, such as a condition, has worked if nothing was caught.
    return last in run.filled or (last not in run.empty and not _caught(rewrite, ran))


def _heirs(rewrite: Rewrite, line: int) -> set[int]:
    """The statements that do the line's work. A fix may also do it in a new branch."""
    old, new, starts = rewrite.change.old, rewrite.change.new, _statement_starts(rewrite)
    purposes = {_purpose(old.line(line)), "return"} - {None}
    added = {starts.get(it, it) for it in rewrite.added} - rewrite.refusals
    found = {starts.get(it, it) for it in rewrite.successors(line, rewrite.missing)}
    found |= {it for it in added if _purpose(new.line(it)) in purposes}
    is_text = _RETURNS_TEXT.match(old.line(line))
    steps = new.format.steps(new.file, new.text)
    reading = {it.lines[0] for it in steps if not all(map(str.isupper, it.reads))}
    return {
        it
        for it in found
        if it not in added or (it in reading and (is_text or not _RETURNS_TEXT.match(new.line(it))))
    }


def _helper_gives_up(rewrite: Rewrite, heir: str, calls: Sequence[Call]) -> bool:
    for helper in (it for it in rewrite.change.added if f"{it.short_name}(" in heir):
        runs = [it.capture for it in calls if it.capture and it.function == helper.name]
        if runs and all(not it.gave or max(it.ran) not in it.filled for it in runs):
            return True
    return False


def _statement_starts(rewrite: Rewrite) -> dict[int, int]:
    new = rewrite.change.new
    steps = sorted(new.format.steps(new.file, new.text), key=lambda it: -len(it.lines))
    return {line: step.lines[0] for step in steps for line in step.lines}


def _purpose(line: str) -> str | None:
    found = _PURPOSE.match(line)
    return found and found[1].replace(" ", "")


def _caught(rewrite: Rewrite, ran: set[int]) -> bool:
    """Whether the first statement of some `except` clause ran."""
    lines = rewrite.change.new.lines
    clauses = (n for n, text in enumerate(lines, 1) if text.lstrip().startswith("except"))
    starts = sorted(set(_statement_starts(rewrite).values()))
    return any(n in ran or next((it for it in starts if it > n), None) in ran for n in clauses)
