"""The result of one trial, and how several are summed up as the result of a check."""

from collections.abc import Mapping, Sequence, Set
from typing import Literal, NamedTuple

from selffix.core.records.verdicts import Check, Finding
from selffix.repair.verify.protocol import ProbeStep

MAX_FINDINGS = 3


class TrialResult(NamedTuple):
    """What one trial showed. With a `severity`, it becomes a finding."""

    status: Literal["passed", "failed", "inconclusive", "skipped"]
    detail: str
    severity: Literal["caution", "reject"] | None = None
    line: int | None = None
    cure: str = ""
    """For one that falls short of proof, what would prove the draft."""
    step: ProbeStep | None = None
    """The call whose result has changed, if that is what it shows."""
    file: str | None = None
    """The file that `line` is in, if not the blamed one."""
    presumed: bool = False
    """A result has changed, and the old one is taken to have been wrong, though nobody said so."""


class CheckResult(NamedTuple):
    """A check's entry in the verdict, with the findings that it raises."""

    check: Check
    findings: tuple[Finding, ...] = ()
    cure: str = ""
    step: ProbeStep | None = None
    ran: Mapping[str, Set[int]] | None = None
    """By file, the lines of the draft that its runs executed, if they were traced."""
    presumes: bool = False
    """One of its trials is `presumed`."""

    @property
    def passed(self) -> bool:
        return self.check.result == "passed"

    @property
    def rejects(self) -> bool:
        return any(it.severity == "reject" for it in self.findings)


def rejected(detail: str, line: int | None = None) -> TrialResult:
    """Return a failed result that rejects the draft."""
    return TrialResult("failed", detail, "reject", line)


def doubted(detail: str, cure: str) -> TrialResult:
    """Return a result that proves nothing, with what would."""
    return TrialResult("inconclusive", detail, cure=cure)


def skipped(name: str, reason: str) -> CheckResult:
    """Return the result of a check that was not run."""
    return CheckResult(Check(name=name, result="skipped", detail=reason))


def summarize(name: str, rule: str, results: Sequence[TrialResult]) -> CheckResult:
    """Sum results up as a check: the worst speaks for it, and the worst few become findings."""
    worst_first = sorted(results, key=_rank)
    findings = [
        Finding(rule=rule, message=it.detail, severity=it.severity, line=it.line, file=it.file)
        for it in worst_first
        if it.severity
    ]
    worst = worst_first[0]
    check = Check(name=name, result=worst.status, detail=worst.detail)
    few = tuple(dict.fromkeys(findings))[:MAX_FINDINGS]
    presumes = any(it.presumed for it in results)
    return CheckResult(check, few, worst.cure, worst.step, presumes=presumes)


def _rank(result: TrialResult) -> tuple[int, int]:
    statuses = ("failed", "inconclusive", "passed", "skipped")
    return ("reject", "caution", None).index(result.severity), statuses.index(result.status)
