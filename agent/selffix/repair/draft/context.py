"""The state that the rungs share during one repair."""

from collections.abc import Callable

from selffix.core.records.drafts import Case, Refusal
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
        self.masker = masker_for(settings, case.files, [*case.incident.inputs, *case.calls], case)
        self.budget = RepairBudget(case.allowance, case.capped, meter, case.earlier_calls)
        self.sandbox: Sandbox = MeteredSandbox(sandbox, self.budget, settings.limits.time_s)
        self.refused: list[Refusal] = []

    @property
    def refusals(self) -> list[Refusal]:
        """The refusals of earlier repairs, then those of this one."""
        return [*self.case.refused, *self.refused]

    def refuse(self, content: str | None, reason: str, code: str = "") -> None:
        """Record that a draft, or a reply without one, was turned down."""
        reason = self.masker.mask(reason)
        self.refused.append(Refusal(content=content, reason=reason, by="selffix", code=code))
        self.progress(f"draft refused: {one_line(reason)}")

    def was_refused(self, content: str) -> bool:
        """Whether this text was turned down before, line endings aside."""
        earlier = (
            with_unix_endings(r.content).strip() for r in self.refusals if r.content is not None
        )
        return with_unix_endings(content).strip() in earlier


def one_line(text: str) -> str:
    """Put a text on one line of at most 300 characters."""
    line = " ".join(text.split())
    return line if len(line) <= 300 else line[:297] + "..."
