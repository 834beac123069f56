"""The table of rules. To add one: list it here, in settings/gate.py and in docs/gate.md."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from selffix.core.records.verdicts import Finding
from selffix.repair.gate import (
    entry_points,
    gate_function,
    guesses,
    hiding,
    history,
    losses,
    overfit,
    place,
    placeholders,
    powers,
    prompt_only,
    soundness,
    wording,
)
from selffix.repair.gate.change import Change, Objection

Severity = Literal["caution", "reject"]
_MOST_FINDINGS = 25


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[[Change], Iterable[Objection]]
    severity: Severity = "reject"
    final: bool = False
    """Once it has objected, what later rules say would be noise."""
    bars_revert: bool = False
    """Other rules only caution against an earlier version, which is the author's own work."""
    binds_models: bool = False
    """A log can give a model orders, so this is turned off only for a person's draft."""

    def findings(self, change: Change) -> list[Finding]:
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
            )
            for objection in self.check(change)
        ]
        if len(found) > _MOST_FINDINGS:
            found.sort(key=lambda finding: finding.severity != "reject")
        return found[:_MOST_FINDINGS]

    def _severity(self, objection: Objection, change: Change) -> Severity:
        spared = change.draft.source == "revert" and not self.bars_revert
        return "caution" if objection.doubtful or spared else self.severity


RULES = (
    Rule("inside-roots", place.inside_roots, final=True, bars_revert=True),
    Rule("right-file", place.right_file, final=True, bars_revert=True),
    Rule("not-protected", place.not_protected, bars_revert=True),
    Rule("not-generated", place.not_generated, bars_revert=True),
    Rule("parses", soundness.parses, final=True, bars_revert=True),
    Rule("same-name", wording.same_name),
    Rule("same-entry-points", entry_points.same_entry_points),
    Rule("nothing-dropped", losses.nothing_dropped),
    Rule("no-elision", placeholders.no_elision),
    Rule("no-new-errors", soundness.no_new_errors, bars_revert=True),
    Rule("real-change", soundness.real_change, bars_revert=True),
    Rule("no-swallowing", hiding.no_swallowing),
    Rule("no-special-case", overfit.no_special_case),
    Rule("no-guessed-name", guesses.no_guessed_name, severity="caution"),
    Rule("no-guessed-option", guesses.no_guessed_option, severity="caution"),
    Rule("no-stubs", hiding.no_stubs),
    Rule("no-placeholders", placeholders.no_placeholders),
    Rule("keeps-checks", hiding.keeps_checks),
    Rule("keeps-logging", hiding.keeps_logging),
    Rule("stays-on-topic", overfit.stays_on_topic, severity="caution"),
    Rule("no-new-powers", powers.no_new_powers, binds_models=True),
    Rule("no-downloads", powers.no_downloads, binds_models=True),
    Rule("same-tools", powers.same_tools, binds_models=True),
    Rule("keeps-text", wording.keeps_text),
    Rule("keeps-gate", gate_function.keeps_gate),
    Rule("prompt-only", prompt_only.prompt_only, bars_revert=True),
    Rule("tried-before", history.tried_before, severity="caution"),
    Rule("revert", losses.revert, severity="caution"),
)
