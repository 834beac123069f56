"""What a draft does about the values that the failing statement needs."""

import re
from collections.abc import Collection, Iterable
from itertools import product

from selffix.core.records.incidents import SCRIPT, Call
from selffix.core.regexes import regex
from selffix.repair.gate.change import FileVersion
from selffix.repair.verify.rewrite import Rewrite
from selffix.skills.flow import FlowStep, overlap
from selffix.skills.near_names import is_slip_for

_CONSTANT_ASSIGNED = regex(r"[^=(]+ = (?:[\d'\"{[-]|None|True|False)")
_DEFAULTED = regex(r"""(?:\.get\(|getattr\([^,]+, *)['"](\w+)""")
_MEMBER = regex(r"""[.'"](\w{3,40})\b(?!\()""")
_MOST_NAMES = 200
_JSON_KEY = regex(r'"(\w{3,40})" *:')


def kept_slip(rewrite: Rewrite, line: int, call: Call) -> tuple[str, str] | None:
    """Return a name that a script's failing line still asks for in vain, and the near name that
    its input has as a key, or that the script sets.
    """
    old, new, incident = rewrite.change.old, rewrite.change.new, rewrite.change.snapshot.incident
    if not incident or call.function != SCRIPT:
        return None
    given = [*map(str, call.args), *(it.text for it in call.files)]
    heads = (word for it in call.files for word in re.findall(r"\w+", it.text.partition("\n")[0]))
    keys = {*_JSON_KEY.findall("\n".join(given)), *heads}
    variables = set(re.findall(r"(?m)^\s*(?:local |export )?(\w+)=", new.text))
    unset = {incident.message.partition(":")[0]} - variables
    before = set(re.findall(r"\w+", old.line(line)))
    heirs = "\n".join(map(new.line, rewrite.successors(line)))
    asked = (set(_MEMBER.findall(old.line(line))) - keys, keys - set(_MEMBER.findall(new.text)))
    after = set(re.findall(r"\w+", heirs))
    for names, known in (asked, (unset, variables - after)):
        for name, near in product(sorted(names & before & after), sorted(known)[:_MOST_NAMES]):
            if name.removesuffix("s") == near.removesuffix("s") or is_slip_for(name, near):
                return name, near
    return None


def dropped(rewrite: Rewrite, replaceable: bool) -> str | None:
    """Return a local variable that the changed code stops reading.

    If it is `replaceable`, it counts only when nothing else is read in its place.
    """
    incident = rewrite.change.snapshot.incident
    if incident and "argument" in incident.message:  # It may be one too many.
        return None
    before, after = (
        _reads(rewrite.change.old, rewrite.removed),
        _reads(rewrite.change.new, rewrite.added),
    )
    if not after <= before:
        if replaceable:
            return None
        before, after = ({name.partition("[")[0] for name in it} for it in (before, after))
    if rewrite.change.file != rewrite.change.before.file:  # A helper may well lose a condition.
        after |= _reads(rewrite.change.new, set(rewrite.kept.values()))
    return min((name.partition(":")[2] for name in before - after if ":" in name), default=None)


def guards_narrowly(rewrite: Rewrite, line: int, successors: Collection[int]) -> bool:
    """Whether the draft avoids this line's work only when a value that it needs is missing."""
    old, new = rewrite.change.old, rewrite.change.new
    work = {*successors, *rewrite.moved}
    asked = new.format.asked_about(old.text, new.text, rewrite.added, work)
    failing, given = _steps(old, [line]), _steps(new, rewrite.added)
    needed = _names(name for it in failing for name in it.reads)
    kept = _names(name for it in (*given, *_steps(new, successors)) for name in it.reads)
    # A variable of the draft's own stands for what it is set to.
    for step in (it for it in given if asked & _names(it.writes) - needed):
        asked = asked - _names(step.writes) | _names(step.reads)
    return bool(asked) and asked <= needed <= kept


def overwritten(rewrite: Rewrite, line: int) -> str | None:
    """Return a value that this line reads, and that the draft first sets to a constant."""
    if rewrite.missing or rewrite.new_branch():
        return None
    for failing in _steps(rewrite.change.old, [line]):
        for it in _steps(rewrite.change.new, rewrite.added.keys() - rewrite.moved):
            if it.scope == failing.scope and it.kind == "other":
                written = {w for w in it.writes for name in failing.reads if overlap(w, name)}
                constant = all(any(overlap(name, w) for w in written) for name in it.reads)
                if written and constant and _CONSTANT_ASSIGNED.match(rewrite.added[it.lines[0]]):
                    return min(written).rpartition(":")[2]
    return None


def stand_in_key(rewrite: Rewrite, line: int, test: str) -> str | None:
    """Return a key that the test lacks, and that is read with a default in place of another."""
    added = re.sub(r"(?m)^\s*[\w.]+ = ", "", "\n".join(rewrite.added.values()))
    needed = _names(_reads(rewrite.change.old, {line} & rewrite.removed.keys()))
    if needed <= set(re.findall(r"\w+", added)):
        return None
    known = needed.union(re.findall(r"\w+", test))
    return next((it for it in _DEFAULTED.findall(added) if it not in known), None)


def _steps(version: FileVersion, lines: Collection[int]) -> list[FlowStep]:
    steps = version.format.steps(version.file, version.text)
    return [it for it in steps if any(n in lines for n in it.lines)]


def _reads(version: FileVersion, lines: Collection[int]) -> set[str]:
    return {name for it in _steps(version, lines) for name in it.reads}


def _names(values: Iterable[str]) -> set[str]:
    """The variables and keys of names such as `handle:order[total]`."""
    local = (re.sub(r"^[\w.]+:", "", it) for it in values)
    return {part for it in local for part in re.findall(r"[^][]+", it)} - {"get", "strip"}
