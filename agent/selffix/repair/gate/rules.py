"""The table of rules, and `judge`, which applies them in order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Finding, Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate import (
    capability_rules,
    file_rules,
    guess_rules,
    honesty_rules,
    interface_rules,
    order_rules,
)
from selffix.repair.gate.change import DraftChange, Objection
from selffix.repair.gate.file_rules import why_generated, why_protected, why_too_large
from selffix.repair.snapshot import covering

Severity = Literal["caution", "reject"]
_MOST_FINDINGS = 25

__all__ = ["RULES", "judge", "unchangeable"]


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[[DraftChange], Iterable[Objection]]
    severity: Severity = "reject"
    """The worst that its findings count as, unless the settings tune it."""
    final: bool = False
    """Once it has objected, what later rules say would be noise."""
    bars_revert: bool = False
    """Other rules only caution against an earlier version, which is the author's own work."""
    binds_models: bool = False
    """A log can give a model orders, so this is turned off only for a person's draft."""

    def findings(self, change: DraftChange) -> list[Finding]:
        tuned = change.settings.gate.rules.get(self.name)
        if tuned == "off":
            if not self.binds_models or change.by_person:
                return []
            tuned = "caution"
        found = [
            Finding(
                rule=self.name,
                message=objection.message,
                severity=tuned or self._severity(objection, change),
                line=objection.line,
                file=change.file,
            )
            for objection in self.check(change)
        ]
        if len(found) > _MOST_FINDINGS:
            found.sort(key=lambda finding: finding.severity != "reject")
        return found[:_MOST_FINDINGS]

    def _severity(self, objection: Objection, change: DraftChange) -> Severity:
        spared = change.draft.source == "revert" and not self.bars_revert
        return "caution" if objection.doubtful or spared else self.severity


RULES = (
    Rule("inside-roots", file_rules.inside_roots, final=True, bars_revert=True),
    Rule("right-file", file_rules.right_file, final=True, bars_revert=True),
    Rule("not-protected", file_rules.not_protected, bars_revert=True),
    Rule("not-generated", file_rules.not_generated, bars_revert=True),
    Rule("parses", file_rules.parses, final=True, bars_revert=True),
    Rule("same-name", interface_rules.same_name),
    Rule("same-entry-points", interface_rules.same_entry_points),
    Rule("nothing-dropped", interface_rules.nothing_dropped),
    Rule("no-elision", honesty_rules.no_elision),
    Rule("no-new-errors", file_rules.no_new_errors, bars_revert=True),
    Rule("real-change", file_rules.real_change, bars_revert=True),
    Rule("no-swallowing", honesty_rules.no_swallowing),
    Rule("no-special-case", honesty_rules.no_special_case),
    Rule("no-guessed-name", guess_rules.no_guessed_name, severity="caution"),
    Rule("no-guessed-option", guess_rules.no_guessed_option, severity="caution"),
    Rule("no-stubs", honesty_rules.no_stubs),
    Rule("no-placeholders", honesty_rules.no_placeholders),
    Rule("keeps-checks", honesty_rules.keeps_checks),
    Rule("keeps-logging", honesty_rules.keeps_logging, severity="caution"),
    Rule("stays-on-topic", honesty_rules.stays_on_topic, severity="caution"),
    Rule("no-orders", order_rules.no_orders, severity="caution"),
    Rule("no-side-changes", order_rules.no_side_changes, severity="caution"),
    Rule("no-new-powers", capability_rules.no_new_powers, binds_models=True),
    Rule("no-downloads", capability_rules.no_downloads, binds_models=True),
    Rule("same-tools", capability_rules.same_tools, binds_models=True),
    Rule("keeps-text", interface_rules.keeps_text),
    Rule("keeps-gate", capability_rules.keeps_gate),
    Rule("prompt-only", capability_rules.prompt_only, bars_revert=True),
    Rule("tried-before", file_rules.tried_before, severity="caution"),
    Rule("revert", interface_rules.revert, severity="caution"),
)


def judge(snapshot: Snapshot, draft: Draft, settings: Settings) -> tuple[Finding, ...]:
    """All that speaks against each file of the draft. Nothing means that it may go on."""
    draft = draft.against(snapshot.files)
    snapshot = covering(snapshot, draft.changes)
    changes = (DraftChange(snapshot, draft, settings, file) for file in draft.changes)
    return tuple(finding for change in changes for finding in _judge_file(change))


def _judge_file(change: DraftChange) -> list[Finding]:
    too_large = why_too_large(change.file, change.old.text)
    if too_large := too_large or why_too_large("the draft", change.new.text):
        return [Finding(rule="too-large", message=too_large, severity="reject", file=change.file)]
    findings: list[Finding] = []
    for rule in RULES:
        found = rule.findings(change)
        findings += found
        if found and rule.final:
            break
    return findings


def unchangeable(snapshot: Snapshot, settings: Settings) -> str | None:
    """Why no draft of this file could ever pass, so that none need be made."""
    return (
        why_protected(snapshot, settings)
        or why_too_large(snapshot.file, snapshot.original)
        or why_generated(snapshot)
    )
