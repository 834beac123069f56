"""The gate: named, deterministic rules over the old and the new skill. It runs neither.

`rules` lists them and `change` is what each is given. The other modules hold them by theme.
"""

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Finding, Subject
from selffix.core.settings import Settings
from selffix.repair.gate.change import Change
from selffix.repair.gate.place import why_generated, why_protected, why_too_large
from selffix.repair.gate.rules import RULES

__all__ = ["RULES", "judge", "unchangeable"]


def judge(subject: Subject, draft: Draft, settings: Settings) -> tuple[Finding, ...]:
    """All that speaks against the draft, in the order of `RULES`. Nothing means it may go on."""
    too_large = why_too_large(subject.file, subject.original)
    if too_large := too_large or why_too_large("the draft", draft.content):
        return (Finding(rule="too-large", message=too_large, severity="reject"),)
    change = Change(subject, draft, settings)
    findings: list[Finding] = []
    for rule in RULES:
        found = rule.findings(change)
        findings += found
        if found and rule.final:
            break
    return tuple(findings)


def unchangeable(subject: Subject, settings: Settings) -> str | None:
    """Why no draft of this file could ever pass, so that none need be made."""
    return (
        why_protected(subject, settings)
        or why_too_large(subject.file, subject.original)
        or why_generated(subject)
    )
