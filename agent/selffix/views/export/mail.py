"""Write a fix's commit message, and wrap it with a diff as a mail for `git am`."""

import binascii
import textwrap
from collections.abc import Callable, Iterable, Iterator
from email.header import Header
from email.utils import formataddr, formatdate

from selffix.core.records.proposals import Fix
from selffix.core.regexes import regex
from selffix.core.wording import (
    SOURCES,
    cause,
    own_example,
    printable_line,
    proof_told,
    shortened,
    some,
    times,
    with_agent,
)
from selffix.views.proof_words import not_run

_WIDTH = 70
# With `git am --scissors`, a line with one of these marks drops all that is above it.
_SCISSORS = regex(r"(?<=>)(?=[8%])|(?<=[8%])(?=<)")


def subject_line(fix: Fix) -> str:
    """Return the commit's subject."""
    kind, error = fix.incident.kind, fix.incident.error_type or ""
    if fix.incident.never_seen:
        return f"Change {some(fix.files)}"
    return f"Fix {error if error.isidentifier() else f'the {kind} failure'} in {fix.blamed}"


def message(fix: Fix, id: str, about_test: str, mask: Callable[[str], str]) -> str:
    """Return the commit's body: what broke, the cause, the proof and the findings."""
    findings = (f"{it.severity}, {it.rule}: {it.message}" for it in fix.verdict.findings)
    sections: dict[str, Iterable[str]] = {
        "What broke": _breakage(fix),
        "Cause and change": [cause(fix), f"{with_agent(SOURCES[fix.source], fix.agent)}."],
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
    if not incident.never_seen:
        yield f"Seen {times(incident.count)}, in {fix.blamed}{line}."


def _proof(fix: Fix) -> Iterator[str]:
    verdict = fix.verdict.model_dump()
    yield proof_told(verdict)
    if example := own_example(verdict):
        yield f"Before: {example['before']}"
        yield f"After: {example['after']}"
    for case in (it for it in fix.verdict.cases if it.role == "reproduces"):
        yield f"{case.name}: the original {case.before}; the fix {case.after}."
    yield not_run(verdict)
    for result in ("passed", "failed", "inconclusive", "skipped"):
        if names := [check.name for check in fix.verdict.checks if check.result == result]:
            yield f"Checks {result}: {', '.join(names)}."


def indented(text: str) -> str:
    """Wrap and indent a text, since git looks for headers and diffs at the start of a line."""
    line = _SCISSORS.sub(" ", printable_line(text))
    lines = textwrap.wrap(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"  {line}" for line in lines)


def mail(author: tuple[str, str], time: float, subject: str, message: str, diff: str) -> bytes:
    """Return the mail.

    Text from elsewhere must stand in `message` only as `indented` gives it.
    """
    body, encoding = f"{message}\n---\n{diff}".encode(), "8bit"
    if b"\r" in body:  # `git am` drops each CR that is not encoded.
        lines = (binascii.b2a_qp(line, istext=False) for line in body.split(b"\n"))
        body, encoding = b"\n".join(lines), "quoted-printable"
    name, address = author
    headers = (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001",
        f"From: {formataddr((name, '')).removesuffix('<>')}<{address}>",
        f"Date: {formatdate(time, localtime=True)}",
        f"Subject: [PATCH] {_header(printable_line(subject))}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        f"Content-Transfer-Encoding: {encoding}",
    )
    return "\n".join(headers).encode() + b"\n\n" + body


def _header(text: str) -> str:
    """Text that looks encoded is encoded too, so that git reads it back as it is."""
    return text if text.isascii() and "=?" not in text else Header(text, "utf-8").encode()
