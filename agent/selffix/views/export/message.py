"""The commit message of an exported proposal."""

from collections.abc import Callable, Iterable, Iterator

from selffix.core.records.proposals import Fix
from selffix.core.wording import SOURCES, cause, proof_told, shortened, times
from selffix.views.export.mail import indented


def subject_line(fix: Fix) -> str:
    kind, error = fix.incident.kind, fix.incident.error_type or ""
    return f"Fix {error if error.isidentifier() else f'the {kind} failure'} in {fix.file}"


def message(fix: Fix, id: str, about_test: str, mask: Callable[[str], str]) -> str:
    findings = (f"{it.severity}, {it.rule}: {it.message}" for it in fix.verdict.findings)
    sections: dict[str, Iterable[str]] = {
        "What broke": _breakage(fix),
        "Cause and change": [cause(fix), f"{SOURCES[fix.source]}."],
        "Proof": _proof(fix),
        "Findings": [*findings] or ["None."],
        "Regression test": [about_test],
    }
    parts = [
        "\n".join(
            [f"{title}:", *(indented(shortened(mask(text))) for text in texts if text.strip())]
        )
        for title, texts in sections.items()
    ]
    return "\n\n".join([*parts, f"Selffix-Proposal: {id}"])


def _breakage(fix: Fix) -> Iterator[str]:
    incident = fix.incident
    yield incident.summary
    line = f", line {incident.line}" if incident.line else ""
    yield f"Seen {times(incident.count)}, in {fix.file}{line}."


def _proof(fix: Fix) -> Iterator[str]:
    yield proof_told(fix.verdict.model_dump())
    if example := fix.verdict.failing_input:
        yield f"Before: {example.before}"
        yield f"After: {example.after}"
    for result in ("passed", "failed", "inconclusive", "skipped"):
        if names := [check.name for check in fix.verdict.checks if check.result == result]:
            yield f"Checks {result}: {', '.join(names)}."
