"""The state that the rungs share during one repair."""

from collections.abc import Callable, Iterable

from selffix.core.records.drafts import Case, Draft, Refusal
from selffix.core.records.verdicts import Finding
from selffix.core.settings import Settings
from selffix.core.text import with_unix_endings
from selffix.repair.draft.budget import Meter, MeteredSandbox, RepairBudget
from selffix.repair.sandboxes.base import Sandbox
from selffix.skills.redact import masker_for


class RepairContext:
    """One repair under way: its case, budget, sandbox and masker, and the refused drafts."""

    def __init__(
        self,
        case: Case,
        settings: Settings,
        sandbox: Sandbox,
        progress: Callable[[str], None],
        meter: Meter | None = None,
    ) -> None:
        self.case = case
        self.settings = settings
        self.progress = progress
        calls = [*case.incident.inputs, *case.calls, *case.further_calls]
        self.masker = masker_for(settings, case.files, calls, case)
        self.budget = RepairBudget(case.allowance, case.capped, meter, case.earlier_calls)
        self.sandbox: Sandbox = MeteredSandbox(sandbox, self.budget, settings.limits.time_s)
        self.refused: list[Refusal] = []

    @property
    def refusals(self) -> list[Refusal]:
        """The refusals of earlier repairs, then those of this one."""
        return [*self.case.refused, *self.refused]

    def refuse(self, draft: Draft | None, reason: str, code: str = "") -> None:
        """Record that a draft, or a reply without one, was turned down."""
        reason = self.masker.mask(reason)
        refusal = Refusal(content=None, reason=reason, by="selffix", code=code)
        self.refused.append(refusal.of(draft) if draft else refusal)
        self.progress(f"draft refused: {one_line(reason)}")

    def was_refused(self, draft: Draft) -> bool:
        """Whether these texts of these files were turned down before, line endings aside."""
        earlier = (refusal.changes(self.case.file) for refusal in self.refusals)
        return self._plain(draft.changes) in map(self._plain, filter(None, earlier))

    def _plain(self, changes: dict[str, str]) -> dict[str, str]:
        changed = (file for file in changes if changes[file] != self.case.files.get(file))
        return {file: with_unix_endings(changes[file]).strip() for file in changed}


def objections(findings: Iterable[Finding], blamed: str) -> str:
    """Put findings on a line each. A place names its file, unless that is the `blamed` one."""
    lines = []
    for it in findings:
        place = (it.file != blamed and it.file, it.line and f"line {it.line}")
        where = ", ".join(part for part in place if part)
        lines.append(it.rule + (where and f" ({where})") + f": {it.message}")
    return "\n".join(lines)


def one_line(text: str) -> str:
    """Put a text on one line of at most 300 characters."""
    line = " ".join(text.split())
    return line if len(line) <= 300 else line[:297] + "..."
