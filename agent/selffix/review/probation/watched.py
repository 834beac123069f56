"""Tell from the lines that a captured success ran whether the code that had failed did its work."""

import re

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Call
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.verify.rewrite import Rewrite
from selffix.skills.catalog import Catalog
from selffix.skills.registry import format_of

_PURPOSE = re.compile(r"\s*(return\b|[\w.\[\]'\"]+ ?[-+:]?=(?!=)|(?:await )?[\w.]+\()")


def did_the_work(settings: Settings, fix: Fix, call: Call) -> bool:
    """Whether the call got through the line that failed, or its heir, and came by a value there.

    To catch the error, to leave early or to fall back on nothing does not count.
    """
    run, incident, file = call.capture, fix.incident, fix.blamed
    original = fix.originals.get(file) or Catalog(settings).text(file)
    if not (run and original and incident.line and call.file == file == incident.file):
        return False
    if run.sha256 != sha256(fix.changes.get(file, original)):
        return False
    snapshot = Snapshot(file=file, files={file: original} | fix.originals, incident=incident)
    rewrite = Rewrite(DraftChange(snapshot, fix.draft, settings))
    old, new = rewrite.change.old, rewrite.change.new
    starts = _statement_starts(rewrite)
    heirs = {starts.get(it, it) for it in rewrite.successors(incident.line, rewrite.missing)}
    # A fix may also get the same value in a new branch, or return it from there.
    purposes = {_purpose(old.line(incident.line)), "return"} - {None}
    added = {starts.get(it, it) for it in rewrite.added} - rewrite.refusals
    others = {it for it in added if _purpose(new.line(it)) in purposes}
    ran, filled, empty = map(set, (run.ran, run.filled, run.empty))
    if not (ran & (heirs | others)) or ran & (rewrite.refusals & rewrite.exits):
        return False
    if rewrite.gives_result(incident.line) and not (run.gave and max(ran) not in empty):
        return False
    last = max(ran & (heirs | others))
    # A statement that hands on no value, such as a condition, has worked if nothing was caught.
    return last in filled or (last not in empty and not _caught(rewrite, ran))


def _statement_starts(rewrite: Rewrite) -> dict[int, int]:
    new = rewrite.change.new
    steps = sorted(format_of(new.file).steps(new.file, new.text), key=lambda it: -len(it.lines))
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
