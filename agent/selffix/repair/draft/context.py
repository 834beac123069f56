"""The state that the rungs share during one repair, and the one place where a draft is checked."""

import copy
from collections.abc import Callable, Iterable
from functools import cached_property

from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Candidate, Case, Draft, Refusal, Turn
from selffix.core.records.verdicts import Finding, Verdict
from selffix.core.settings import Settings
from selffix.core.text import with_unix_endings, without_middle
from selffix.repair.draft.budget import Meter, MeteredSandbox, RepairBudget
from selffix.repair.draft.masked_copy import MaskedCopy
from selffix.repair.gate.capability_rules import prompting_to_refine
from selffix.repair.input_files import not_copied
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify import verify
from selffix.repair.verify.captured import capture_fails
from selffix.repair.verify.still_failing import still_fails
from selffix.skills.redact import Redactor

MOST_RESULT_CHARS = 16_000
_TURN_CHARS, _TRANSCRIPT_CHARS = 6000, 120_000


class RepairContext:
    """One repair under way: its case, budget, sandbox and masker, and what it has found so far."""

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
        self.budget = RepairBudget(case.allowance, case.capped, meter, case.earlier_calls)
        self.sandbox: Sandbox = MeteredSandbox(sandbox, self.budget, settings.limits.time_s)
        self.fault_shown = False
        """Something other than a model's test shows the failure in the original."""
        self.capture_replays = False
        self.candidates: list[Candidate] = []
        self.refused: list[Refusal] = []
        self._turns: list[Turn] = []
        self._verdicts: dict[tuple[object, ...], Verdict] = {}
        self._filed: set[tuple[object, ...]] = set()

    @cached_property
    def _redactor(self) -> Redactor:
        """It reads every file of the case, which a mechanical fix need not wait for."""
        case = self.case
        calls = [*case.incident.inputs, *case.calls, *case.further_calls]
        return Redactor(self.settings, case.files, calls, case)

    @property
    def masker(self) -> Masker:
        return self._redactor.masker

    @cached_property
    def masked(self) -> MaskedCopy:
        return MaskedCopy(self.case, self._redactor)

    def look_for_fault(self) -> bool | None:
        """Return whether the original has the failure, or None if that cannot be told."""
        case, sandbox, settings = self.case, self.sandbox, self.settings
        self.capture_replays = replays = capture_fails(case, sandbox, settings)
        fails = replays or still_fails(case, sandbox, settings, reproduced=case.reproduced)
        # A static check proves only the plainest fix of a crash that a host has logged.
        crashed = case.incident.kind == "runtime" and not case.incident.only_scanned
        has_input = any(not not_copied([call]) for call in case.incident.logged_inputs)
        self.fault_shown = replays or bool(fails and (has_input or not crashed))
        return fails

    @property
    def needs_test(self) -> bool:
        """Whether a draft can be proven by a model's test, and by nothing else."""
        case, possible = self.case, self.sandbox.runs_code and self.settings.drafting.reproduce
        provable = self.fault_shown or case.incident.stops_loading or prompting_to_refine(case)
        return possible and not (provable or case.incident.stale)

    def check(self, draft: Draft) -> Verdict:
        """Verify a draft, unless that is done, and file it as a candidate or as refused."""
        draft = self._with_test(draft)
        if self.was_checked(draft):
            return self._verdict(self.case, draft)
        self.progress(f"checking a {draft.source} draft of {', '.join(draft.changes)}")
        verdict = self._verdict(self.case, draft)
        self._filed.add(self._key(self.case, draft))
        same = [it for it in self.candidates if it.draft.changes == draft.changes]
        # A test that proves less does not undo a proof, but one that finds a fault does.
        if verdict.verdict == "reject" or not verdict.lacks_proof or _all_unproven(same):
            self.candidates = [it for it in self.candidates if it not in same]
        if verdict.verdict != "reject":
            self.candidates.append(Candidate(draft=draft, verdict=verdict))
            return verdict
        grounds = [it for it in self.findings_for_a_model(draft) if it.severity == "reject"]
        self.refuse(draft, self.masked.output(objections(grounds, self.case.file)), grounds[0].rule)
        return verdict

    def was_checked(self, draft: Draft) -> bool:
        """Whether these very texts were verified with this very test."""
        return self._key(self.case, self._with_test(draft)) in self._filed

    def foresee(self, draft: Draft) -> Verdict:
        """Return the verdict that `check` will give, and file nothing."""
        return self._verdict(self.case, self._with_test(draft))

    def verdict_for_a_model(self, draft: Draft) -> Verdict:
        """Return the verdict of a run in which a model's code could find nothing private."""
        draft = self._with_test(draft)
        real = self._verdict(self.case, draft)
        ran = not any(it.name == "gate" and it.result == "failed" for it in real.checks)
        models_code = draft.source == "model" or draft.test
        if ran and models_code and self.sandbox.runs_code and self.masked.hides_anything:
            return self._verdict(self.masked.case, self.masked.draft(draft))
        return real

    def findings_for_a_model(self, draft: Draft) -> list[Finding]:
        """Return a draft's findings, in the words of `verdict_for_a_model`."""
        real = self._verdict(self.case, self._with_test(draft)).findings
        rules = dict.fromkeys((it.rule, it.severity) for it in real)
        told = [
            it for it in self.verdict_for_a_model(draft).findings if (it.rule, it.severity) in rules
        ]
        withheld = "it was raised only with the real secrets and data, so its words are withheld"
        return told + [
            Finding(rule=rule, severity=severity, message=withheld)
            for rule, severity in rules
            if not any((it.rule, it.severity) == (rule, severity) for it in told)
        ]

    def _verdict(self, case: Case, draft: Draft) -> Verdict:
        if (key := self._key(case, draft)) not in self._verdicts:
            self._verdicts[key] = verify(case, draft, self.sandbox, self.settings)
        return self._verdicts[key]

    def _key(self, case: Case, draft: Draft) -> tuple[object, ...]:
        changes = sorted(draft.against(case.files).changes.items())
        return case is self.case, draft.source, draft.test, *changes

    def _with_test(self, draft: Draft) -> Draft:
        """A person's test comes before any other."""
        given = self.case.test
        return (
            draft.but(test=given) if given and (given.by == "person" or not draft.test) else draft
        )

    @property
    def refusals(self) -> list[Refusal]:
        """The refusals of earlier repairs, then those of this one."""
        return [*self.case.refused, *self.refused]

    def refuse(
        self, draft: Draft | None, reason: str, code: str = "", *, lead: str = "draft refused"
    ) -> None:
        """Record that a draft, or a reply without one, was turned down. `lead` is for progress."""
        reason = self.masker.mask(reason)
        refusal = Refusal(content=None, reason=reason, by="selffix", code=code)
        self.refused.append(refusal.of(draft) if draft else refusal)
        self.progress(f"{lead}: {one_line(reason)}")

    def was_refused(self, draft: Draft) -> bool:
        """Whether these texts of these files were turned down before, line endings aside."""
        earlier = (refusal.changes(self.case.file) for refusal in self.refusals)
        return self._plain(draft.changes) in map(self._plain, filter(None, earlier))

    def _plain(self, changes: dict[str, str]) -> dict[str, str]:
        changed = (file for file in changes if changes[file] != self.case.files.get(file))
        return {file: with_unix_endings(changes[file]).strip() for file in changed}

    def mask(self, text: str) -> str:
        """Return a text as a model may be sent it."""
        return self.masker.sendable(text)

    def tell(self, text: str, tool: str = "") -> str:
        """Mask what a model is to be told, add it to the transcript, and return it."""
        text = self.mask(text)
        self.record(Turn(by="selffix", tool=tool[:40], text=text))
        return text

    def hear(self, text: str, tool: str = "") -> None:
        """Add a model's own words to the transcript, masked with a copy of the masker.

        Or the `token="abc123"` of a test would be taken for a secret from then on.
        """
        kept = copy.deepcopy(self.masker).sendable(text)
        self.record(Turn(by="model", tool=tool[:40], text=kept))

    def answer(self, result: str, tool: str) -> str:
        """As `tell`, for a tool's result, which is cut if it is long."""
        text = without_middle(self.mask(result), MOST_RESULT_CHARS)
        self.record(Turn(by="selffix", tool=tool[:40], text=text))
        return text

    def record(self, turn: Turn) -> None:
        """Add a masked turn to the transcript."""
        self._turns.append(turn.but(text=without_middle(turn.text, _TURN_CHARS)))

    @property
    def transcript(self) -> tuple[Turn, ...]:
        """What the model was told and said. Of a long one, the first turn and the last."""
        turns, room = self._turns, _TRANSCRIPT_CHARS
        for start in range(len(turns) - 1, 1, -1):
            if (room := room - len(turns[start].text) - 50) < 0:
                gap = Turn(by="selffix", text=f"({start} turns are left out)")
                return turns[0], gap, *turns[start + 1 :]
        return tuple(turns)


def _all_unproven(candidates: list[Candidate]) -> bool:
    return all(it.verdict.lacks_proof for it in candidates)


def objections(findings: Iterable[Finding], blamed: str) -> str:
    """Put findings on a line each. A place names its file, unless that is the `blamed` one."""
    lines = []
    for it in findings:
        place = (it.file != blamed and it.file, it.line and f"line {it.line}")
        where = ", ".join(part for part in place if part)
        lines.append(it.rule + (where and f" ({where})") + f": {it.message}")
    return "\n".join(lines)


def one_line(text: str, most_chars: int = 300) -> str:
    """Put a text on one line, cut off if it is long."""
    line = " ".join(text.split())
    return line if len(line) <= most_chars else line[: most_chars - 3] + "..."
