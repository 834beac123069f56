"""The table of rules. To add one: write its check, list it here and describe it in docs/gate.md."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from selffix.gate import entry_points, losses, place, prompt_only, soundness
from selffix.gate.change import Change, Objection
from selffix.records.verdicts import Finding


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[[Change], Iterable[Objection]]
    severity: Literal["caution", "reject"] = "reject"
    final: bool = False
    """Once it has objected, what later rules say would be noise."""

    def findings(self, change: Change) -> list[Finding]:
        return [
            Finding(
                rule=self.name,
                message=objection.message,
                severity="caution" if objection.doubtful else self.severity,
                line=objection.line,
            )
            for objection in self.check(change)
        ]


RULES = (
    Rule("inside-roots", place.inside_roots, final=True),
    Rule("right-file", place.right_file, final=True),
    Rule("not-protected", place.not_protected),
    Rule("not-generated", place.not_generated),
    Rule("parses", soundness.parses, final=True),
    Rule("same-entry-points", entry_points.same_entry_points),
    Rule("nothing-dropped", losses.nothing_dropped),
    Rule("no-new-errors", soundness.no_new_errors),
    Rule("real-change", soundness.real_change),
    Rule("prompt-only", prompt_only.prompt_only),
    Rule("revert", losses.revert, severity="caution"),
)
