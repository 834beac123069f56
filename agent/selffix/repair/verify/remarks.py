"""What one trial showed, and how several such remarks make a check."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from selffix.core.records.verdicts import Check, Finding

MAX_FINDINGS = 3


class Remark(NamedTuple):
    result: Literal["passed", "failed", "inconclusive", "skipped"]
    detail: str
    severity: Literal["caution", "reject"] | None = None
    line: int | None = None
    cure: str = ""
    """For one that falls short of proof, what would prove the draft."""


class CheckResult(NamedTuple):
    check: Check
    findings: tuple[Finding, ...] = ()
    cure: str = ""

    @property
    def passed(self) -> bool:
        return self.check.result == "passed"


def rejected(detail: str, line: int | None = None) -> Remark:
    return Remark("failed", detail, "reject", line)


def skipped(name: str, reason: str) -> CheckResult:
    return CheckResult(Check(name=name, result="skipped", detail=reason))


def report(name: str, rule: str, remarks: Sequence[Remark]) -> CheckResult:
    """The worst remark speaks for the check, and the worst few become its findings."""
    worst_first = sorted(remarks, key=_rank)
    findings = [
        Finding(rule=rule, message=remark.detail, severity=remark.severity, line=remark.line)
        for remark in worst_first
        if remark.severity
    ]
    check = Check(name=name, result=worst_first[0].result, detail=worst_first[0].detail)
    return CheckResult(check, tuple(dict.fromkeys(findings))[:MAX_FINDINGS], worst_first[0].cure)


def _rank(remark: Remark) -> tuple[int, int]:
    results = ("failed", "inconclusive", "passed", "skipped")
    return ("reject", "caution", None).index(remark.severity), results.index(remark.result)
